"""One still image for each tracer and view, seen from behind."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from scinti.core.errors import AnalysisError
from scinti.core.study import Acquisition, Floats, Mask, Nuclide, Study, View, from_behind
from scinti.exams.vq.tracers import LungTracer

Role = tuple[LungTracer, View]
PERFUSION_POSTERIOR = (LungTracer.PERFUSION, View.POSTERIOR)
PERFUSION_ANTERIOR = (LungTracer.PERFUSION, View.ANTERIOR)
VENTILATION_POSTERIOR = (LungTracer.VENTILATION, View.POSTERIOR)
VENTILATION_ANTERIOR = (LungTracer.VENTILATION, View.ANTERIOR)
ROLES = (PERFUSION_POSTERIOR, PERFUSION_ANTERIOR, VENTILATION_POSTERIOR, VENTILATION_ANTERIOR)
EVERY_ROLE = tuple(dict.fromkeys((*ROLES, *((tracer, view) for tracer in LungTracer for view in View))))

# Xenon is at equilibrium between these times of breathing. That is the image that Scott measured.
EQUILIBRIUM_S = (30.0, 120.0)
STEADY_RATE = 0.6  # A frame below this share of the highest count rate is wash-in or wash-out.
NOMINAL_FIELD_MM = 500.0  # Stands in for an unknown pixel size while outlining, which does not depend on scale.
SMALLEST_MATRIX = 32
# On an image of the whole body, the lungs are the rows with this share of the highest row's counts, and the chest
# reaches this share of their height beyond them.
LUNG_ROWS, CHEST_MARGIN = 0.35, 0.45


@dataclass(frozen=True, kw_only=True, eq=False)
class Image:
    source: Acquisition
    frames: list[int]  # Those of the source that were summed.
    settled: bool  # Whether the tracer was at equilibrium in them.
    acquired: Floats  # [row, column], from behind.
    leftover: Floats | None = None  # The counts of the other tracer, if that was given first.
    hidden: Mask | None = None  # Another organ's pixels, which would outshine the lungs.
    duration_s: float | None
    spacing_mm: tuple[float, float]  # The pixel size, or a stand-in where `source.pixel_mm` is None.

    @cached_property
    def counts(self) -> Floats:
        """The counts that are measured: without the leftover, and without any other organ."""
        own = self.acquired if self.leftover is None else np.maximum(self.acquired - self.leftover, 0)
        return own if self.hidden is None else own * ~self.hidden

    def without(self, pixels: Mask) -> "Image":
        """With these pixels hidden too."""
        return replace(self, hidden=pixels if self.hidden is None else pixels | self.hidden)

    @property
    def role(self) -> Role:
        return LungTracer(self.source.tracer), self.source.view

    @property
    def name(self) -> str:
        """As in the names of ROI files."""
        return f"{self.source.tracer}-{self.source.view}"

    @cached_property
    def holds_counts(self) -> bool:
        """Whether the values are whole numbers, so that Poisson's law gives their noise."""
        return bool((self.acquired == np.rint(self.acquired)).all())

    @property
    def title(self) -> str:
        return f"{self.source.view.label} {self.source.tracer} image"


def still_images(study: Study) -> dict[Role, Image]:
    """The study's images in the order of `EVERY_ROLE`."""
    sized = [np.multiply(a.pixel_mm, a.counts.shape[1:]).max() for a in study.acquisitions if a.pixel_mm]
    field_mm = float(sized[0]) if sized else NOMINAL_FIELD_MM
    images = {}
    for tracer, view in EVERY_ROLE:
        if (source := study.find(view, tracer)) is None:
            continue
        matrix = source.counts.shape[1:]
        if min(matrix) < SMALLEST_MATRIX:
            raise AnalysisError(f"a matrix of {matrix[0]} × {matrix[1]} is too coarse for lungs; export the original")
        frames, settled = _frames_to_sum(source)
        acquired = np.ascontiguousarray(from_behind(source.counts[frames].sum(axis=0), view))
        images[tracer, view] = Image(
            frames=frames,
            settled=settled,
            source=source,
            acquired=acquired,
            hidden=_beyond_chest(acquired) if source.whole_body else None,
            duration_s=None if source.duration_s is None else float(source.duration_s[frames].sum()),
            spacing_mm=source.pixel_mm or (field_mm / max(matrix),) * 2,
        )
    if not images.keys() & ROLES:
        raise AnalysisError("the study has no anterior or posterior image, which tell lungs and sides; add one")
    return images


def _frames_to_sum(source: Acquisition) -> tuple[list[int], bool]:
    """The frames that make the still image, and whether the tracer was at equilibrium in them."""
    if source.start_s is None or source.duration_s is None or len(source.counts) == 1:
        return [0], True
    rate = source.counts.sum(axis=(1, 2), dtype=float) / source.duration_s
    settled = steady = rate >= STEADY_RATE * rate.max()
    washes_out = source.tracer is LungTracer.VENTILATION and source.nuclide is None and not steady[-1]
    if source.nuclide is Nuclide.XE133 or washes_out:
        # The camera may start before the gas does.
        breathing_s = source.start_s + source.duration_s / 2 - source.start_s[np.argmax(rate >= 0.1 * rate.max())]
        settled = steady & (breathing_s >= EQUILIBRIUM_S[0]) & (breathing_s <= EQUILIBRIUM_S[1])
    return np.flatnonzero(settled if settled.any() else steady).tolist(), bool(settled.any())


def _beyond_chest(whole_body: Floats) -> Mask:
    """The head, abdomen and legs, where brain and kidneys could be taken for lungs."""
    profile = ndimage.uniform_filter1d(whole_body.sum(axis=1), max(len(whole_body) // 50, 1))
    runs, _ = ndimage.label(profile >= LUNG_ROWS * profile.max())
    top, bottom = np.flatnonzero(runs == 1 + np.bincount(runs, profile)[1:].argmax())[[0, -1]]
    beyond = np.abs(np.arange(len(profile)) - (top + bottom) / 2) > (0.5 + CHEST_MARGIN) * (bottom - top + 1)
    return np.repeat(beyond[:, None], whole_body.shape[1], axis=1)
