"""The agent, and the words for it."""

from scinti.core.study import Tracer
from scinti.exams.exam import Words
from scinti.exams.kidney import NAMES


class DmsaTracer(Tracer):
    DMSA = "dmsa"


_AGENT = r"dmsa|succimer|dimercapto\w*|renocis"
WORDS = Words(organ=f"{NAMES}|{_AGENT}", tracers={DmsaTracer.DMSA: _AGENT})
