"""scinti against the truth of a fresh cohort from its own simulator, through `agree` and `roc`.

    python benchmarks/accuracy.py [STUDIES [SEED]]

No model was trained on this seed, and no method was tuned on it. The patients are harder than a clinic's usual ones.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import scinti
from scinti.run.simulation import write_cohort

STUDIES, SEED = 100, 37
LIKELIHOOD = "likelihood_pct"
LUNG = ("right_upper_lobe_share_pct", "left_lower_lobe_share_pct", "vascular_obstruction_pct")
# Each cohort's examination, whether it is a SPECT, its measures, and the disease that it predicts.
COHORTS = {
    "V/Q, planar": ("vq", False, ("right_share_pct", *LUNG), "embolism"),
    "V/Q, SPECT": ("vq", True, LUNG, "embolism"),
    "Renogram": ("renogram", False, ("left_function_pct", "left_tmax_min", "left_min20_max"), "stenosis"),
    "DMSA": ("dmsa", False, ("left_function_pct",), None),
}


def main(scratch: Path, studies: int = STUDIES, seed: int = SEED) -> None:
    print(f"From simulation, {studies} studies each, seed {seed}. Limits are the bias ± 1.96 SD.\n")
    print("| Studies | Measure | Those that are `ok`: bias (limits) | All |\n|---|---|---|---|")
    for k, (title, (exam, spect, measures, disease)) in enumerate(COHORTS.items()):
        write_cohort(exam, folder := scratch / str(k), studies, seed=seed, jobs=None, spect=spect)
        results, truth = scinti.extract(folder, jobs=None), pd.read_csv(folder / "labels.csv")
        title += f", {sum(result.status == 'ok' for result in results)} `ok`"
        for pair in scinti.agree(results, truth, pairs={name: f"true_{name}" for name in measures}):
            groups, digits = (pair.by_status["ok"], pair.agreement), 1 if pair.unit else 2
            cells = (f"{g.bias:+z.{digits}f} ({g.lower:+z.{digits}f} to {g.upper:+z.{digits}f})" for g in groups)
            print(f"| {title} | {pair.title}{f', {pair.unit}' * bool(pair.unit)} | {' | '.join(cells)} |", flush=True)
            title = ""
        if disease:
            table = scinti.to_frame(scinti.predict(results))
            parts = (table[table["status"] == "ok"], table)
            found = (scinti.roc(part, truth, label=disease, scores=[LIKELIHOOD]).areas for part in parts)
            print(f"| | AUC for {disease} | {' | '.join(f'{each.scores[LIKELIHOOD].auc:.2f}' for each in found)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), *map(int, sys.argv[1:]))
