"""The page of `scinti agree`."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from scinti.core.result import Status
from scinti.core.study import Floats, Side
from scinti.drawing import style
from scinti.drawing.picture import Picture
from scinti.outputs.names import page_name
from scinti.stats.measure_pair import HEADINGS, Pair

from .html import render

AGREEMENT = "agreement.html"
BLUE, ORANGE = style.COLOURS[Side.LEFT], style.COLOURS[Side.RIGHT]


def page(
    pairs: Sequence[Pair], notes: Sequence[str], notice: str, institution: str, folder: Path, pages: Path
) -> bytes:
    """A study gets a link if `pages` holds its page."""
    paths = {row["study"]: pages / page_name(row["study"]) for pair in pairs for row in pair.worst}
    return render(
        "agreement.html",
        pairs=[(pair, picture(pair) if pair.agreement.sd is not None else None) for pair in pairs],
        headings=HEADINGS,
        notes=notes,
        simulation=notice,
        institution=institution,
        links={
            name: quote(Path(os.path.relpath(path, folder)).as_posix())
            for name, path in paths.items()
            if path.is_file()
        },
    )


def picture(pair: Pair) -> Picture:
    return Picture(f"{pair.title}: Bland–Altman and identity plots", 2.9, partial(_draw, pair))


def _draw(pair: Pair, figure: FigureBase) -> None:
    bland_altman, identity = figure.subplots(1, 2, width_ratios=(1.6, 1))
    found, unit, means = pair.agreement, f", {pair.unit}" * bool(pair.unit), (pair.ours + pair.theirs) / 2
    lines = {"Bias": (found.bias, found.bias_ci95), "Lower limit": (found.lower, found.lower_ci95)}
    for name, (level, interval) in (lines | {"Upper limit": (found.upper, found.upper_ci95)}).items():
        assert level is not None
        assert interval
        bland_altman.axhspan(*interval, color=style.NEUTRAL, alpha=0.1, lw=0)
        bland_altman.axhline(level, color=style.NEUTRAL, lw=0.9, ls="-" if name == "Bias" else "--")
        where = bland_altman.get_yaxis_transform()
        bland_altman.text(1.01, level, f"{name}\n{level:+z.{pair.decimals}f}", size=7, va="center", transform=where)
    _points(bland_altman, pair, means, pair.ours - pair.theirs)
    bland_altman.set(xlabel=f"Mean of the two{unit}", ylabel=f"Less the reference{unit}", title="Bland–Altman")
    identity.axline((means[0], means[0]), slope=1, color=style.NEUTRAL, lw=0.8)
    _points(identity, pair, pair.theirs, pair.ours)
    ends = [function(identity.get_xlim() + identity.get_ylim()) for function in (min, max)]
    identity.set(xlabel=pair.reference, ylabel=pair.measure, xlim=ends, ylim=ends, aspect=1, title="Identity")
    if len(pair.by_status) > 1:
        identity.legend(loc="upper left", handletextpad=0)


def _points(ax: Axes, pair: Pair, x: Floats, y: Floats) -> None:
    doubted = np.array(pair.statuses) == Status.REVIEW
    ax.plot(x[~doubted], y[~doubted], "o", ms=3.5, color=BLUE, alpha=0.7, mew=0, label="ok")
    ax.plot(x[doubted], y[doubted], "^", ms=4.5, color=ORANGE, mfc="none", label="review")
