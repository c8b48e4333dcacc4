import csv
import json

import pytest

from scinti.exams import model_catalogue as recipes
from scinti.models import folds
from scinti.stats.accuracy import SPECIFICITY
from scinti_cli.evaluate import evaluate
from tests.models import tables


def test_the_options_repeat_the_librarys_names_and_defaults():
    options = {option.name: option for option in evaluate.params}
    assert tuple(options["recipe"].type.choices) == recipes.NAMES
    defaults = [options[name].default for name in ("folds", "repeats", "specificity")]
    assert defaults == [folds.FOLDS, folds.REPEATS, SPECIFICITY]


def test_saved_scores_give_the_same_areas_in_roc(run, tmp_path):
    table = tables.lungs("regional").assign(chronic=lambda t: (t.index == 6) * 1)
    table.to_excel(tmp_path / "t.xlsx", index=False)
    options = "--recipe", "regional", "--repeats", 1, "--save-scores", tmp_path / "s.csv"
    run("evaluate", tmp_path / "t.xlsx", *options, "-o", tmp_path / "e.json")
    found = json.loads((tmp_path / "e.json").read_text())
    left = next(section for section in found["sections"] if section["target"] == "left_embolism")
    for section, columns in (
        (found, "network,logistic,threshold"),
        (left, "left_network,left_logistic,left_threshold"),
    ):
        again = run("roc", tmp_path / "s.csv", "--label", section["target"], "--scores", columns, "--format", "json")
        assert json.loads(again.stdout)["overall"] == section["overall"]
        assert [s["auc"] for s in json.loads(again.stdout)["scores"].values()] == [
            s["auc"] for s in section["scores"].values()
        ]


def test_every_format_says_when_the_studies_are_simulated(run):
    text = tables.binormal(30).assign(reader_a=lambda t: 30 + 40 * t.ill).to_csv(index=False)
    options = "evaluate", "-", *tables.CUSTOM_OPTIONS, "--simulated", "--repeats", 1, "--format"
    readable = run(*options, "table", input=text).stdout
    assert all(
        words in readable for words in ("30 simulated studies", "logistic", "threshold", "consult_a", "Wilcoxon")
    )
    assert {row["simulated"] for row in csv.DictReader(run(*options, "csv", input=text).stdout.splitlines())} == {"1"}
    assert json.loads(run(*options, "json", input=text).stdout)["simulated"] is True


@pytest.mark.parametrize(
    ("name", "label", "inputs", "held_out_auc"),
    [("pima", "type", "npreg,glu,bp,skin,bmi,ped,age", 0.866), ("spectf", "abnormal", "F*", 0.748)],
)
def test_real_tables(run, shared_data, name, label, inputs, held_out_auc):
    """Trained on `train` and tested on `test`, the logistic regression finds the area in expected.json."""
    options = "--recipe", "custom", "--label", label, "--inputs", inputs, "--group", "split", "--repeats", 1
    found = json.loads(run("evaluate", shared_data / f"statistics/{name}.csv", *options, "--format", "json").stdout)
    held_out = next(section for section in found["sections"] if section["cases"] == "group test")
    assert held_out["scores"]["logistic"]["auc"] == pytest.approx(held_out_auc, abs=0.01)
    assert all(score["ci95"][0] > 0.6 for score in found["scores"].values())


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (("--recipe", "custom"), 2, "--inputs"),
        (("--recipe", "scott", "--inputs", "a"), 2, "its own inputs"),
        (("--recipe", "captopril"), 1, "none of the captopril recipe's inputs"),
        ((*tables.CUSTOM_OPTIONS, "--group", "site"), 1, "no column 'site'"),
        ((*tables.CUSTOM_OPTIONS, "--group", "ill", "--repeats", 1), 1, "one class only"),
    ],
)
def test_a_wrong_call_or_table_is_explained(run, options, code, message):
    result = run("evaluate", "-", *options, input=tables.binormal(30).to_csv(index=False))
    assert result.exit_code == code
    assert message in result.stderr


def test_one_class_is_refused_although_each_lung_has_two(run):
    text = tables.lungs("regional").query("embolism == 1").to_csv(index=False)
    assert "embolism has 30 positive and 0 negative" in run("evaluate", "-", "--recipe", "regional", input=text).stderr
