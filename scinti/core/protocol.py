"""What a department decides once: its name, its default settings and its normal ranges."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from .provenance import ToldProtocol
from .ranges import Range


@dataclass(frozen=True, kw_only=True)
class Protocol:
    institution: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    normal: Mapping[str, Range] = field(default_factory=dict)  # By a feature's name, with or without its side.
    text: str = field(default="", compare=False)  # Of its file, for a work folder to keep.

    def settings_among(self, names: Collection[str]) -> dict[str, Any]:
        """One protocol serves every examination, so each takes only its own settings."""
        return {name: value for name, value in self.settings.items() if name in names}

    def told(self) -> ToldProtocol:
        normal = {name: [end if math.isfinite(end) else None for end in ends] for name, ends in self.normal.items()}
        return {"institution": self.institution, "settings": dict(self.settings), "normal": normal}
