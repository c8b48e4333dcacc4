"""From a study's images to aligned images and the lungs' outlines."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

from scinti.core.errors import InputError
from scinti.core.study import FACING, Floats, Labels, Side, Study, View
from scinti.exams.vq.tracers import LungTracer

from .align_views import find_chest, pairs_of
from .leftover_aerosol import without_leftover
from .liver import Liver, without_liver
from .lobe_estimates import Lobes
from .lung_borders import outline
from .other_views import outlined_view
from .outlined_lungs import Lungs, Outlined, differ_in_scale, outlined_lungs
from .still_images import ROLES, Image, Role, still_images
from .stomach import without_stomach
from .view_stack import ViewStack


@dataclass(frozen=True, kw_only=True, eq=False)
class Found:
    images: Mapping[Role, Image]  # Of every view, less any leftover tracer.
    lungs: Lungs  # On the anterior and posterior images, with the user's outlines where there are any.
    automatic: Lungs  # The same without the user's outlines.
    edited: frozenset[Role]  # The images that the user has outlined.
    other_view: Callable[[View], Lungs | None]  # An oblique or lateral view, which is outlined when asked for.
    view_stack: ViewStack
    lobes: Lobes
    comparable: bool  # Whether ventilation can be laid on perfusion.
    liver: Liver
    stomach_hidden: bool

    @property
    def pairs(self) -> list[tuple[Outlined, Outlined]]:
        return _pairs(self.lungs)


def find_lungs(study: Study, rois: Mapping[str, Labels]) -> Found:
    """Label maps in `rois` replace the automatic outlines of their images."""
    images = still_images(study)
    names = [image.name for image in images.values()]
    if unknown := sorted(set(rois) - set(names)):
        raise InputError(f"the study has no image for the ROI {unknown[0]}; its images are {', '.join(names)}")
    facing, liver = without_liver({role: image for role, image in images.items() if role in ROLES})
    view_stack = ViewStack.of(images | facing)
    images = without_leftover(view_stack.planes)
    lungs, automatic = _outlined(images, rois)

    other_view = cache(partial(outlined_view, images, rois=rois))
    edited = frozenset(role for role, image in images.items() if image.name in rois)
    corrected = [lungs, *filter(None, (other_view(view) for _, view in edited if view not in FACING))]
    erased = {role: _less_erased(scan) for each in corrected for role, scan in each.scans.items()}
    comparable = any(_share_a_scale(*pair) for pair in _pairs(lungs)[:1])
    lobes = Lobes.of(view_stack.showing(images | erased), comparable=comparable)

    parted: Mapping[Role, Image] = {}
    if not lungs.clearest(LungTracer.VENTILATION):  # Then only the network can tell where the lungs should end.
        if parted := without_stomach(automatic, _ends(lobes, automatic)[Side.LEFT]):
            lungs, automatic = _outlined({**{role: s.image for role, s in lungs.scans.items()}, **parted}, rois)
        lungs = replace(lungs, expected_rows=_ends(lobes, lungs))
    return Found(
        images=images,
        lungs=lungs,
        automatic=automatic,
        edited=edited,
        other_view=other_view,
        view_stack=view_stack,
        lobes=lobes,
        comparable=comparable,
        liver=liver,
        stomach_hidden=bool(parted),
    )


def _outlined(images: Mapping[Role, Image], rois: Mapping[str, Labels]) -> tuple[Lungs, Lungs]:
    """The anterior and posterior images with the user's outlines, and with the automatic ones."""
    chest = find_chest({role: image for role, image in images.items() if role in ROLES})
    outlines = outline(chest)
    automatic = outlined_lungs(chest, outlines, {})
    return outlined_lungs(chest, outlines, rois) if rois else automatic, automatic


def _pairs(lungs: Lungs) -> list[tuple[Outlined, Outlined]]:
    return [(lungs.scans[perfusion], lungs.scans[ventilation]) for perfusion, ventilation in pairs_of(lungs.scans)]


def _ends(lobes: Lobes, lungs: Lungs) -> dict[Side, Floats]:
    return lobes.ends_on(next(iter(lungs.scans.values())).plane)


def _less_erased(scan: Outlined) -> Image:
    """Without what the user took out of the automatic outline."""
    erased = (scan.automatic.labels > 0) & (scan.labels == 0)
    return replace(scan.image, hidden=erased if scan.image.hidden is None else erased | scan.image.hidden)


def _share_a_scale(perfusion: Outlined, ventilation: Outlined) -> bool:
    """With no pixel size, two images share one only if their matrices and the sizes of the lungs on them agree."""
    if perfusion.image.source.pixel_mm and ventilation.image.source.pixel_mm:
        return True
    return perfusion.labels.shape == ventilation.labels.shape and not differ_in_scale(perfusion, ventilation)
