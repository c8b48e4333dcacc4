"""Outlines of the obliques and laterals. Only pictures need them, so each is made when asked for."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from scinti.core.errors import AnalysisError
from scinti.core.study import Labels, Side, View
from scinti.exams.vq.find.align_views import find_chest
from scinti.exams.vq.find.still_images import Image, Role

from .lung_borders import outline
from .outlined_lungs import Lungs, outlined_lungs

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
NEAR_LUNG = {View.LEFT_LATERAL: Side.LEFT, View.RIGHT_LATERAL: Side.RIGHT}


class OnDemand(Mapping[_Key, _Value]):
    """A mapping whose values are made when they are asked for."""

    def __init__(self, makers: Mapping[_Key, Callable[[], _Value]]) -> None:
        self._makers = makers

    def __getitem__(self, key: _Key) -> _Value:
        return self._makers[key]()

    def __iter__(self) -> Iterator[_Key]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


def outlined_view(images: Mapping[Role, Image], view: View, rois: Mapping[str, Labels]) -> Lungs | None:
    """None if nothing can be outlined. A lateral view is all the near lung's, though the far one shines through."""
    try:
        chest = find_chest({role: image for role, image in images.items() if role[1] is view})
    except AnalysisError:
        return None
    outlines = outline(chest, lone_side=NEAR_LUNG.get(view))
    return outlined_lungs(chest, outlines, rois)
