"""What operators type, in the main European languages. Patterns match whole words, lower case, without accents."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from ..study import Nuclide, Organ, Tracer, View

OTHER = "other"  # An organ that scinti does not analyse.
OBLIQUE, LATERAL = "oblique", "lateral"

Vocabulary = Mapping[str, re.Pattern[str]]


def _vocabulary(patterns: Mapping[str, str]) -> Vocabulary:
    return {meaning: re.compile(rf"\b(?:{pattern})\b") for meaning, pattern in patterns.items()}


_AFTER = r"void\w*|mic\w*|min[czg]\w*|capto\w*|ace\w*|lasi\w*|fur[ou]s\w*|diur\w*|in[jiy]e?\w*|op|operat\w*|t?x|surg\w*"
_OF_IMAGE = (
    r"\d|\w\b|(?:ant\w*|det\w*|head|view|image|planar|static|dyn\w*|flow|func\w*|eq\w*|wash\w*|renogra\w*|mag|dtpa|maa|xe\w*"
    r"|kr\w*)\b|(?:lungs?|kidneys?|renal)(?:$| (?:perf|vent|scan|flow))"
)
VIEWS = _vocabulary(
    {
        View.ANTERIOR: r"ant|anter(?:ior|ieur)\w*|ventral\w*|vorne?|voor|fram\w*ifran|forfra|przod|rvl",
        View.POSTERIOR: rf"post(?! (?:{_AFTER})\b)|poster(?:ior|ieur)\w*|dorsal\w*|hinten|achter|bakifran|bagfra|ldr",
        OBLIQUE: r"[lr][ap]o|o[ap][gdies]|obl|obli[qck]\w*|schrae?g\w*|schuin",
        LATERAL: r"[lr]?lat|later\w+|profile?|seitlich",
    }
)

_XENON, _KRYPTON = r"xenon|xe", r"[kc]r[yi]pto?ne?|kr"
_LUNG = r"(?:lung(?:en)?|long|keuhko)?"  # German, Dutch, Swedish and Finnish write one word.
_AEROSOL = (
    rf"{_LUNG}(?:ventil\w*|ventx?|inhal\w*)|wentyl\w*|inal\w*|aerosol\w*|te[ck]h?n[ei]gas|gall[ie]gas|labell?ed carbon"
)
_MAA = r"maa|ma[ck]ro ?a[gl]\w*|aggregated albu\w*|albumin microspheres|lyomaa|pulmocis"
_MAG3, _HIPPURAN = r"mag|mertiatide?|mercaptoacet\w*", r"(?:\w*iodo?)?hippur\w*|oih"
TRACERS = _vocabulary(
    {
        Tracer.PERFUSION: rf"{_LUNG}(?:perf|perfu[sz]\w*)|{_MAA}",
        Tracer.VENTILATION: rf"{_AEROSOL}|{_XENON}|{_KRYPTON}",
        Tracer.MAG3: _MAG3,
        Tracer.DTPA: r"dtpa|pentetate?",
        Tracer.HIPPURAN: _HIPPURAN,
    }
)
NUCLIDES = _vocabulary(
    {
        Nuclide.TC99M: r"tc|te[ck]h?ne[tcz]\w*|technegas|maa",
        Nuclide.XE133: _XENON,
        Nuclide.KR81M: _KRYPTON,
        Nuclide.I123: r"123 (?:i|[ijy]od\w*)|(?:i|[ijy]od\w*) 123",
        Nuclide.I131: r"131 (?:i|[ijy]od\w*)|(?:i|[ijy]od\w*) 131",
    }
)
# "Perfusion" and "DTPA" are absent: other organs have them too.
ORGANS = _vocabulary(
    {
        Organ.LUNG: r"lung\w*|poumons?|p[uo]lmo\w*|longen|long(?:perf|vent|scan|scint)\w*|pluc\w*|keuhko\w*|v ?q|"
        rf"{_AEROSOL}|{_XENON}|{_KRYPTON}|{_MAA}",
        Organ.KIDNEY: r"kidneys?|renal\w*|renogra\w*|reins?|ren[ei]|nier\w*|ne(?:ph|f)ro\w*|rinon\w*|rins|njur\w*|"
        rf"nyre\w*|nerk?\w*|munuai\w*|[ck]aptopril|{_MAG3}|{_HIPPURAN}",
        OTHER: r"bone|knochen|skelet\w*|osse\w+|hueso|mdp|hdp|medronate|oxidronate|dmsa|succimer|m[yi]ocard\w*|"
        r"myokard\w*|(?:sesta)?mibi|tetrofosmin|thyro\w+|tiroid\w*|schilddr\w+|brain|cerebr\w+|hida|hepat\w+|"
        r"mebrofenin|gastric|lymph\w*",
    }
)
ROLES = _vocabulary(
    {
        "scatter window": r"scatter\w*|sc|streu\w*|diffuse",
        "wash-in or washout image": r"wash ?(?:in|out)|(?:single|first) breath|trapping",
        "syringe or injection-site image": r"syringe|spritze|seringue|inj\w* site",
        "equilibrium image": r"equil\w*|eq",
    }
)


@lru_cache(maxsize=1024)
def plain(text: str) -> str:
    """Words and numbers, split where case, digits or punctuation change: `LungPerf_2` is `lung perf 2`."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold().replace("ł", "l")
    return " ".join(re.findall(r"[^\W\d_]+|\d+", text))


def meanings(text: str, vocabulary: Vocabulary) -> set[str]:
    words = plain(text)
    return {meaning for meaning, pattern in vocabulary.items() if pattern.search(words)}


def without_after(description: str) -> str:
    """In prose "post" may mean "after". It is kept only at the end, or before a word that describes the image."""
    words = plain(description)
    one_tracer = len(meanings(words, TRACERS)) == 1  # Unlike in "perfusion post ventilation".
    return re.sub(rf"\bpost (?!(?:{_OF_IMAGE}{'|perf|vent' * one_tracer}))", "", words)


def without_protocol(description: str) -> str:
    """`Vent/Perf - Perfusion` is perfusion: the pair only names the protocol."""
    return re.sub(r"\b(?:vent\w* perf\w*|perf\w* vent\w*)(?= .*(?:vent|perf))", "", plain(description))


def without_roles(text: str) -> str:
    """What is left of a name once its view and tracer are gone: `p07_perfusion_ant` is `p 07`."""
    words = re.sub(r"\b(?:xe|xenon) 133\b|\b(?:kr|krypton) 81 m\b|\btc 99 m\b", "", plain(text))
    for pattern in (*VIEWS.values(), *TRACERS.values()):
        words = pattern.sub("", words)
    return " ".join(words.split())
