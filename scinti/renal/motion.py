"""Patient motion, as a shift of each frame from where the patient lay at 1–2 min.

Frames are matched by the direction of their edges, not by brightness, which changes as the tracer moves on.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..result import Flag
from ..study import Floats
from .body import Body
from .series import Series

REFERENCE_S = (40.0, 180.0)
ANCHOR_S = (60.0, 120.0)
FIRST_S = 30.0  # Before this the first pass looks too unlike the reference.
STEP_S = 30.0  # Frames are pooled to at least this, for counts.
CELLS = 44  # Across the trunk's width: about 8 mm in an adult.
REACH_CELLS = 6
TRIALS_PER_CELL = 4
NOISE_SLOPES = 3.0  # A slope this many times the noise counts as half an edge.
STILL_SHARE = 0.011  # Of the trunk's width, so about 4 mm. Smaller shifts are within the estimate's own scatter.


def find_shifts_mm(series: Series, body: Body) -> Floats:
    """`[frame, (down, across)]`; all zero if the patient lay still."""
    clock, cell_mm = series.clock, body.width_mm / CELLS
    _, group = np.unique(np.maximum(clock.middle_s, FIRST_S) // STEP_S, return_inverse=True)
    pooled = (group == np.arange(group.max() + 1)[:, None]) & (clock.middle_s >= FIRST_S)
    reference = clock.weights(*REFERENCE_S) > 0
    edges = _edges(series, np.vstack([reference, pooled]).astype(float), cell_mm)

    shifts = ndimage.median_filter(_best_shifts(edges[1:], edges[0]) * cell_mm, (3, 1), mode="nearest")[group]
    shifts -= clock.weights(*ANCHOR_S) @ shifts
    lasting = ndimage.median_filter(np.hypot(*shifts.T), 5, mode="mirror")
    return shifts if lasting.max() > STILL_SHARE * body.width_mm else np.zeros_like(shifts)


def undo(series: Series, shifts_mm: Floats) -> Series:
    if not shifts_mm.any():
        return series
    counts = np.empty_like(series.counts)
    for frame, (down, across) in enumerate((shifts_mm / series.grid.pixel_mm).tolist()):
        counts[frame] = _shifted(_shifted(series.counts[frame], down, 0), across, 1)
    return replace(series, counts=counts)


def flags(shifts_mm: Floats, body: Body, *, sized: bool) -> Iterator[Flag]:
    farthest_mm = np.hypot(*shifts_mm.T).max()
    if np.abs(shifts_mm).max() >= (REACH_CELLS - 1) * body.width_mm / CELLS:
        yield Flag("large_motion", "The patient moved farther than can be corrected reliably.", review=True)
    elif farthest_mm:
        size = f" by up to {farthest_mm:.0f} mm" if sized else ""
        yield Flag("motion_corrected", f"The patient moved{size}, and the frames were shifted back.")


def _shifted(image: Floats, pixels: float, axis: int) -> Floats:
    """Linear interpolation along one axis, several times faster than `ndimage.shift`."""
    whole, part = divmod(pixels, 1)
    source = np.arange(image.shape[axis]) + int(whole)
    return image.take(source, axis, mode="clip") * (1 - part) + image.take(source + 1, axis, mode="clip") * part


def _edges(series: Series, pooled: Floats, cell_mm: float) -> NDArray[np.complex64]:
    """Slopes on a coarse grid, as complex numbers of size 1 at any clear edge."""
    rows, columns = (_sampler(n, mm, cell_mm) for n, mm in zip(series.grid.shape, series.grid.pixel_mm, strict=True))
    counts = series.combined(pooled)
    # The root gives counting noise the same size everywhere.
    down, across = np.gradient(np.sqrt(rows @ counts @ columns.T), axis=(1, 2))
    size = down**2 + across**2
    # The rim of the detector stays where it is, whatever the patient does.
    blind = rows @ (counts.sum(axis=0) == 0).astype(np.float32) @ columns.T
    seen = ndimage.maximum_filter(blind, 3) < 0.1
    noise = np.median(size[:, seen if seen.any() else ~seen][:, ::3], axis=1)[:, None, None]
    edges: NDArray[np.complex64] = (down + 1j * across) * (seen / np.sqrt(size + NOISE_SLOPES**2 * noise + 1e-12))
    return edges


def _sampler(size: int, pixel_mm: float, cell_mm: float) -> Floats:
    offsets = (np.arange(0, size * pixel_mm, cell_mm)[:, None] - np.arange(size) * pixel_mm) / max(cell_mm, pixel_mm)
    weights = np.exp(-np.minimum(offsets**2, 30))
    sampler: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return sampler


def _best_shifts(edges: NDArray[np.complex64], reference: NDArray[np.complex64]) -> Floats:
    """The peak of each cross-correlation, in cells. The inverse transform is taken at the trial shifts only."""
    padded = [8 * -(-(size + REACH_CELLS) // 8) for size in reference.shape]
    product = np.fft.fft2(edges, padded) * np.fft.fft2(reference, padded).conj()
    trials = np.linspace(-REACH_CELLS, REACH_CELLS, 2 * REACH_CELLS * TRIALS_PER_CELL + 1)
    rows, columns = (np.exp(2j * np.pi * np.outer(trials, np.fft.fftfreq(n))).astype(np.complex64) for n in padded)
    match = (rows @ product @ columns.T).real.reshape(len(edges), -1)
    best = np.column_stack(np.divmod(match.argmax(axis=1), len(trials)))
    return np.where(match.any(axis=1)[:, None], trials[best], 0)
