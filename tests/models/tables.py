"""Made-up cohorts whose signal is known."""

import numpy as np
import pandas as pd

from scinti.exams.model_catalogue import recipe
from scinti.exams.vq.features import PIOPED_GRADES


def binormal(cases=120, shift=2.0, seed=0):
    """`a` is shifted by the disease, so the best possible area is Φ(shift / √2). `b` and `c` are noise."""
    rng = np.random.default_rng(seed)
    ill = np.arange(cases) % 3 == 0
    a, b, c = rng.normal(size=(3, cases))
    return pd.DataFrame(
        {"study": [f"s{k}" for k in range(cases)], "a": a + shift * ill, "b": b, "c": c, "ill": ill * 1}
    )


def lungs(name="scott", cases=60, seed=0):
    """An embolus raises every input of its own lung: a segmental one by 2 SD, a subsegmental one by 1."""
    rng = np.random.default_rng(seed)
    number = np.arange(cases)
    ill = {"right": np.isin(number % 6, (0, 1)), "left": np.isin(number % 6, (1, 2))}
    either, large = ill["right"] | ill["left"], number % 18 >= 6
    table = {"study": [f"vq-{k}" for k in number], "embolism": either * 1}
    table |= {f"{side}_embolism": labels * 1 for side, labels in ill.items()}
    table["embolus_size"] = np.select([either & large, either], ["segmental", "subsegmental"], "none")
    for column in recipe(name).inputs:
        shift = ill.get(column.split("_")[0], 0) * (1 + large)
        table[column] = 0.5 + 0.03 * (rng.normal(size=cases) + shift)
    return pd.DataFrame(table)


def kidneys(cases=90, seed=0):
    """A stenosis delays one kidney's PAT, and changes its other measures a little."""
    rng = np.random.default_rng(seed)
    ill = {"right": np.arange(cases) % 6 == 0, "left": np.arange(cases) % 6 == 3}
    share = rng.normal(50, 4, cases) - 5 * ill["right"] + 5 * ill["left"]
    table = {"study": [f"mag3-{k}" for k in range(cases)], "stenosis": (ill["right"] | ill["left"]) * 1}
    table |= {"right_function_pct": share, "left_function_pct": 100 - share}
    for side, own in ill.items():
        table[f"{side}_tmax_min"] = rng.uniform(2, 12, cases) + 3 * own
        table[f"{side}_min20_max"] = rng.uniform(0.1, 0.7, cases) + 0.2 * own
        table[f"{side}_pat_min"] = rng.integers(2, 6, cases) + own * rng.integers(5, 12, cases)
    return pd.DataFrame(table)


def findings(cases=60, seed=0):
    """A reader's findings, where only the number of mismatched subsegments tells."""
    rng = np.random.default_rng(seed)
    ill = np.arange(cases) % 3 == 0
    table = {name: rng.integers(0, 5, cases) for name in PIOPED_GRADES}
    table |= {f"{side}_mismatched_subsegments": rng.poisson(0.5 + 5 * ill) for side in ("right", "left")}
    return pd.DataFrame(table | {"effusion": rng.integers(0, 4, cases), "embolism": ill * 1})


CUSTOM = {"recipe": "custom", "label": "ill", "inputs": ["a", "b", "c"]}
CUSTOM_OPTIONS = ("--recipe", "custom", "--label", "ill", "--inputs", "a,b,c")
