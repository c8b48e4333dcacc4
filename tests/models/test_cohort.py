import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scinti.core.errors import InputError
from scinti.core.result import Result
from scinti.core.study import Side
from scinti.exams.vq.predict.labels import embolism_outcomes
from scinti.formats.labels import Outcome, binary, readers
from scinti.models import folds
from scinti.models.validation import scaled_folds
from scinti.research.cohorts import read_cohort
from scinti.run.results import as_text
from tests.models import tables

NAN = np.nan


def sheet(**columns):
    return as_text(pd.DataFrame(columns))


def custom(table, labels=None, **options):
    return read_cohort(table, labels, "custom", label="ill", inputs=["a", "b", "c"], **options)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1", "0.0", "", "NA", "-", "1,0"], {}, [1, 0, NAN, NAN, NAN, 1]),
        (["Yes", "no", "TRUE", "None"], {}, [1, 0, 1, NAN]),
        (["+", "-", ""], {}, [1, 0, NAN]),
        (["Poor", "good", "POOR"], {"positive": "poor"}, [1, 0, 1]),
        (["1", "0"], {"positive": "0"}, [0, 1]),
        (["severe", "none"], {"positive": "severe"}, [1, 0]),
        (["a", "b", "c", "?"], {"positive": "a,b", "negative": "c"}, [1, 1, 0, NAN]),
    ],
)
def test_labels_are_read_as_people_write_them(cells, options, expected):
    np.testing.assert_array_equal(binary(sheet(y=cells), "y", **options), expected)


@pytest.mark.parametrize(
    ("cells", "options", "remedy"),
    [
        (["1", "2"], {}, "--positive"),
        (["0", "1", "9"], {}, "--positive"),
        (["poor", "good"], {"positive": "bad"}, "no 'bad'"),
        (["poor", "good", "unknown"], {"positive": "poor"}, "--negative"),
        (["severe", "mild", "none"], {"positive": "severe"}, "--negative"),
    ],
)
def test_labels_are_never_guessed(cells, options, remedy):
    with pytest.raises(InputError, match=remedy):
        binary(sheet(y=cells), "y", **options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"right": 1, "left": 0, "embolus_size": "segmental"}, "SEGMENTAL SEGMENTAL NEGATIVE"),
        (
            {"right": 1, "left": 1, "embolus_size": "Segmental", "left_embolus_size": "subsegmental"},
            "SEGMENTAL SEGMENTAL POSITIVE",
        ),
        ({"right": 0, "left": 1, "left_embolus_size": "segmental"}, "SEGMENTAL NEGATIVE SEGMENTAL"),
        ({"right": 1, "left": "", "embolus_size": "subsegmental"}, "POSITIVE POSITIVE UNKNOWN"),
        ({"right": 0, "left": ""}, "UNKNOWN NEGATIVE UNKNOWN"),
        ({"right": 1, "left": 0, "embolus_size": "segmental", "chronic": 1}, "CHRONIC CHRONIC NEGATIVE"),
        ({"right": 1, "left": 0, "embolus_size": "segmental", "right_chronic": 1}, "CHRONIC CHRONIC NEGATIVE"),
        ({"right": 0, "left": 0, "chronic": 1}, "CHRONIC UNKNOWN UNKNOWN"),
        ({"right": 1, "left": 1, "right_chronic": 1, "left_chronic": 0}, "POSITIVE CHRONIC POSITIVE"),
    ],
)
def test_an_embolus_has_a_side_a_size_and_an_age(cells, expected):
    table = sheet(**{f"{k}_embolism" if k in ("right", "left") else k: [v] for k, v in cells.items()})
    assert " ".join(Outcome(found[0]).name for found in embolism_outcomes(table, None).values()) == expected


def test_contradictory_labels_and_fractions_for_percentages_are_refused():
    with pytest.raises(InputError, match="contradicts"):
        embolism_outcomes(sheet(right_embolism=[1], left_embolism=[0]), np.array([0.0]))
    with pytest.raises(InputError, match="percentages"):
        readers(sheet(reader_a=[0.2, 0.9]))
    table = sheet(reader_a=[10], right_reader_a=["20 %"], reader_a_left=[30])
    assert [readers(table, side)["reader_a"][0] for side in (None, *Side)] == [0.1, 0.2, 0.3]


def test_labels_join_by_name_and_strays_are_listed():
    table = tables.binormal(30)
    labels = pd.concat([table[["study", "ill"]][:0:-1], pd.DataFrame({"study": ["stray"], "ill": [1]})])
    cohort = custom(table.drop(columns="ill"), labels)
    np.testing.assert_array_equal(cohort.labels(cohort.recipe.main[0]), table.ill[1:])
    np.testing.assert_allclose(cohort.inputs["a"], table.a[1:])
    assert cohort.remarks == ["Labels that match no study (1): stray.", "Studies with no row of labels (1): s0."]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: labels.assign(ill=0), "0 positive and 30 negative"),
        (lambda labels: labels[:9], "3 positive and 6 negative.*s0, s3, s6"),
        (lambda labels: labels.assign(study="x" + labels.study), "no label matches a study; it names xs0.* s0"),
        (lambda labels: pd.concat([labels, labels[:1]]), "more than one row is about s0"),
        (lambda labels: labels.assign(patient=labels.ill), "1 positive and 1 negative patients"),
    ],
)
def test_unusable_labels_are_listed(change, message):
    table = tables.binormal(30)
    with pytest.raises(InputError, match=message):
        custom(table.drop(columns="ill"), change(table[["study", "ill"]]))


def test_the_label_is_never_an_input():
    table = tables.binormal(30)
    assert read_cohort(table, None, "custom", label="ill", inputs=["*"]).recipe.inputs == ("a", "b", "c")
    with pytest.raises(InputError, match="cannot also be an input"):
        read_cohort(table, None, "custom", label="Ill", inputs=["a", "ill"])


def test_failed_studies_are_counted_by_outcome():
    table = tables.binormal(30)
    results = [Result(study=r.study, organ=None, features={"a": r.a, "b": r.b, "c": r.c}) for r in table.itertuples()]
    results[:3] = [Result(study=f"s{k}", organ=None, error="unreadable") for k in range(3)]
    (out,) = custom(results, table[["study", "ill"]]).left_out
    assert (out.reason, out.studies, out.positives, out.negatives) == ("failed", ["s0", "s1", "s2"], 1, 2)


def test_what_each_of_scotts_networks_trains_on():
    table = tables.lungs(cases=72).assign(chronic=0).astype({"right_embolism": object})
    table.loc[6, "chronic"], table.loc[3, "right_embolism"] = 1, ""
    cohort = read_cohort(table, None, "scott")
    unused = {net.name: set(np.flatnonzero(~cohort.trainable(net))) for net in cohort.recipe.nets}
    assert (unused["right_all"], unused["left_all"], unused["both_all"]) == ({3, 6}, set(), {6})
    assert unused["right_seg"] == {3, 6, 0, 1, 18, 19, 36, 37, 54, 55}


@pytest.mark.parametrize(
    ("dropped", "nets"),
    [
        (["embolism"], "right_seg left_seg both_seg right_all left_all both_all"),
        (["embolus_size"], "right_all left_all both_all"),
        (["right_embolism", "left_embolism"], "both_seg both_all"),
        (["right_embolism", "left_embolism", "embolus_size"], "both_all"),
    ],
)
def test_a_recipe_does_what_the_labels_allow(dropped, nets):
    assert [
        net.name for net in read_cohort(tables.lungs().drop(columns=dropped), None, "scott").recipe.nets
    ] == nets.split()


def test_a_single_kidney_stays_out_of_training():
    table = tables.kidneys()
    table.loc[1, ["right_function_pct", "left_function_pct"]] = 100, 0
    assert read_cohort(table, None, "captopril").remarks == [
        "Left out, single kidney (0 positive, 1 negative): mag3-1."
    ]


def test_a_blank_finding_is_estimated_and_does_not_stop_the_cohort():
    table = tables.findings().astype(float)
    table.loc[0, "effusion"] = table.loc[1, "left_mismatched_subsegments"] = NAN
    cohort = read_cohort(table, None, "pioped")
    total = table.right_mismatched_subsegments + table.left_mismatched_subsegments
    np.testing.assert_array_equal(cohort.inputs["mismatched_subsegments"], total)
    np.testing.assert_array_equal(cohort.inputs["effusion"], table.effusion)
    assert "effusion (1)" in cohort.remarks[0]


def test_a_table_with_the_simulators_truth_is_known_as_simulated():
    assert not read_cohort(tables.kidneys(), None, "captopril").simulated
    assert read_cohort(tables.kidneys().assign(true_left_function_pct=50), None, "captopril").simulated


@given(st.integers(0, 1000), st.integers(2, 9))
def test_every_study_is_tested_once_and_never_by_a_model_that_saw_its_patient(seed, count):
    rng = np.random.default_rng(seed)
    cohort = custom(tables.binormal(60).assign(patient=rng.integers(0, 40, 60), site=np.arange(60) % 4), group="site")
    schemes = (
        folds.stratified(cohort, count, rng),
        folds.leave_one_out(cohort),
        folds.by_group(cohort, cohort.truth.groups),
    )
    for scheme in schemes:
        assert (np.sum([test for _, test in scheme], axis=0) == 1).all()
        assert not any(set(cohort.truth.patients[train]) & set(cohort.truth.patients[test]) for train, test in scheme)


def test_folds_share_the_positives_evenly():
    table = tables.lungs(cases=70)
    scheme = folds.stratified(read_cohort(table, None, "scott"), 4, np.random.default_rng(0))
    assert np.ptp([table.embolism[test].sum() for _, test in scheme]) <= 1


def test_test_cases_cannot_reach_the_scaling_or_the_imputation():
    table = tables.binormal(30)
    table.loc[20, "a"] = NAN
    test = np.arange(30) < 6
    altered = table.assign(a=table.a + 100 * test)
    training = [next(scaled_folds(c, c.recipe.main[0], [(~test, test)]))[0][0] for c in map(custom, (table, altered))]
    np.testing.assert_array_equal(*training)


def test_the_key_files_patient_id_keeps_patients_together():
    table = tables.binormal(30)
    cohort = custom(table.assign(patient_id=np.arange(30) % 15))
    assert len(set(cohort.truth.patients)) == 15


def test_sides_left_blank_beside_no_embolism_are_negative_but_a_lone_blank_is_unknown():
    table = sheet(right_embolism=["", "", ""], left_embolism=["", "0", "1"])
    outcomes = embolism_outcomes(table, np.array([0.0, 0.0, 1.0]))
    assert outcomes["right_embolism"].tolist() == [Outcome.NEGATIVE, Outcome.UNKNOWN, Outcome.UNKNOWN]


def test_the_lungs_may_use_the_labels_words():
    table = sheet(right_embolism=["PE", "no PE"], left_embolism=["0", "0"])
    assert embolism_outcomes(table, None, "PE")["right_embolism"].tolist() == [Outcome.POSITIVE, Outcome.NEGATIVE]


def test_a_pattern_takes_no_outcome_or_empty_column_and_a_name_may_be_in_the_labels():
    table = tables.binormal(30)
    features = table[["study"]].assign(right_a=table.a, right_empty=NAN, right_embolism=table.ill)
    labels = table[["study", "ill"]].assign(age=np.arange(30), right_note=1)[::-1]
    cohort = read_cohort(features, labels, "custom", label="ill", inputs=["right_*", "age"])
    assert cohort.recipe.inputs == ("right_a", "age")
    assert cohort.inputs["age"].tolist() == list(range(30))


def test_a_rating_is_not_taken_for_a_percentage():
    cohort = custom(tables.binormal(30).assign(reader_a=np.arange(30) % 5 + 1, reader_b=np.arange(30) * 3))
    assert list(cohort.truth.readers["ill"]) == ["reader_b"]
    assert any("reader_a" in note for note in cohort.notes)


def test_every_column_and_row_is_used_or_named():
    table = tables.lungs().drop(columns="left_embolism")
    labels = table[["study"]].assign(embolism=1 - table.embolism, cronic=0, reader_a=50, left_reader_a=50)
    labels = pd.concat([labels, pd.DataFrame({"study": [""], "embolism": [1]})], ignore_index=True)
    table = table.drop(columns="embolus_size")
    nameless, differing, unused = read_cohort(table, labels, "scott").notes[:3]
    assert nameless.endswith(f"name no study (1): {len(labels)}.")
    assert differing.endswith("(1): embolism.")
    assert unused.endswith(": cronic, left_reader_a, right_embolism.")
    assert "reader_a, left_reader_a" in read_cohort(table, labels, "scott", with_readers=False).notes[2]


def test_saved_scores_stay_simulated_as_inputs():
    assert custom(tables.binormal(30).assign(simulated=1)).simulated
