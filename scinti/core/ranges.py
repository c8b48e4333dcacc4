"""Normal ranges."""

import math
from typing import NamedTuple


class Range(NamedTuple):
    """What is normal for a feature. An open end is infinite."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def of(cls, low: float | None, high: float | None) -> "Range":
        return cls(-math.inf if low is None else low, math.inf if high is None else high)

    def __str__(self) -> str:
        if math.isfinite(self.low) and math.isfinite(self.high):
            return f"{self.low:g}–{self.high:g}"
        return f"≥ {self.low:g}" if math.isfinite(self.low) else f"≤ {self.high:g}"
