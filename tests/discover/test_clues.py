import pytest

import scinti
from scinti.exams import exam_of
from tests.formats.files import bare, codes, dicom, image, item, save, window

TWO_HEADS = (image(1, view="anterior"), image(2))


def head(angle=None, label=None, code=None):
    detector = item(ImageOrientationPatient=[1, 0, 0, 0, 0, -1])
    if angle is not None:
        detector.StartAngle = angle
    if label or code:
        scheme = "SRT" if code else "99NMG"
        detector.ViewCodeSequence = [item(CodeValue=code or label, CodingSchemeDesignator=scheme, CodeMeaning=label)]
    return detector


def views(tmp_path, *heads, name="a.dcm", **attributes):
    path = save(bare(*TWO_HEADS[: len(heads)], DetectorInformationSequence=list(heads), **attributes), tmp_path / name)
    return [(row["view"], row["view_from"]) for row in scinti.inspect(path)]


@pytest.mark.parametrize(
    ("clue", "view", "source"),
    [
        (head(code="G-5216"), "posterior", "view code"),
        (head(code="399321004"), "anterior", "view code"),
        (head(label="FACE ANT"), "anterior", "view label"),
        (head(angle=-360), "posterior", "start angle"),
        (head(angle=540, label="FONDO D1"), "anterior", "start angle"),
        (head(angle=45), "lpo", "start angle"),
        (head(angle=180, label="RPO"), "rpo", "view label"),  # The patient was turned.
        (head(angle=90, label="POST"), "posterior", "view label"),  # The patient sat up.
        (head(angle=0, label="ANT"), "anterior", "view label"),  # A lone 0 is also a default.
        (head(), None, "not recorded"),  # Cosines alone never decide.
    ],
)
def test_one_head(tmp_path, clue, view, source):
    assert views(tmp_path, clue) == [(view, source)]


@pytest.mark.parametrize(
    ("text", "view"),
    [
        ("POSTERIOR_H2", "posterior"),
        ("Poumons face antérieure", "anterior"),
        ("Lunge von hinten", "posterior"),
        ("Lunge ventral", "anterior"),
        ("Polmoni posteriore", "posterior"),
        ("LungPerfAnt", "anterior"),
        ("Lung left posterior oblique", "lpo"),
        ("Lung ANT/POST", None),
        ("Lung post injection", None),
        ("Lung transplant", None),
        ("Lung perfusion post lobectomy", None),
        ("Lung perf post vent", None),
        ("Lung post perfusion", "posterior"),
        ("Lung post transplant, post", "posterior"),
    ],
)
def test_descriptions(tmp_path, text, view):
    assert views(tmp_path, head(), SeriesDescription=text)[0][0] == view


def test_a_file_name_is_the_last_resort(tmp_path):
    assert views(tmp_path, head(), name="anterior.dcm") == [("anterior", "file name")]
    assert views(tmp_path, head(), name="anterior.dcm", ImageID="POST") == [("posterior", "image ID")]


@pytest.mark.parametrize("names", [["LUNG_F", "LUNG_E"], ["POST", "ANT"]])
def test_ge_dataset_names_where_both_angles_are_zero(tmp_path, names):
    dataset = bare(*TWO_HEADS, DetectorInformationSequence=[head(angle=0), head(angle=0)])
    dataset.private_block(0x0011, "GEMS_GENIE_1", create=True).add_new(0x12, "LO", names)
    assert [row["view"] for row in scinti.inspect(save(dataset, tmp_path / "a.dcm"))] == ["posterior", "anterior"]


def test_what_two_heads_share_tells_neither_view(tmp_path):
    found = views(
        tmp_path, head(angle=180), head(angle=180), name="post.dcm", ImageID="ANT", SeriesDescription="Lung ANT"
    )
    assert found == [(None, "not recorded")] * 2
    assert "--view" in scinti.extract(tmp_path)[0].error
    (study,) = scinti.load(tmp_path, view="anterior,posterior")
    assert (study.find("posterior").counts == TWO_HEADS[1].counts).all()


def test_a_label_against_the_angle_is_refused_until_an_option_settles_it(tmp_path):
    assert views(tmp_path, head(angle=180, label="POST"))[0][0] is None
    error = scinti.extract(tmp_path)[0].error
    assert "disagree" in error
    assert "--view" in error
    assert scinti.load(tmp_path, view="anterior")[0].acquisitions[0].view == "anterior"


def test_a_code_against_the_angle_decides_but_asks_for_review(tmp_path):
    assert views(tmp_path, head(angle=180, code="G-5216")) == [("posterior", "view code")]
    assert [(f.code, f.review) for f in scinti.load(tmp_path)[0].flags] == [("view_disputed", True)]


def test_an_option_does_not_override_a_header_and_says_so(tmp_path):
    views(tmp_path, head(code="G-5216"))
    (study,) = scinti.load(tmp_path, view="anterior", pixel_mm=9)
    assert (study.acquisitions[0].view, study.acquisitions[0].pixel_mm) == ("posterior", (4, 4))
    assert [flag.code for flag in study.flags] == ["option_unused"] * 2


@pytest.mark.parametrize(
    ("attributes", "tracer"),
    [
        ({}, "perfusion"),
        ({"StudyDescription": "Lung ventilation/perfusion"}, "perfusion"),
        ({"SeriesDescription": "Ventilazione"}, "ventilation"),
        ({"SeriesDescription": "Lungenventilation"}, "ventilation"),
        ({"SeriesDescription": "LUNGVENT"}, "ventilation"),
        ({"SeriesDescription": "Lung Perf/Vent - Ventilation"}, "ventilation"),
        ({"SeriesDescription": "Lunge Inhalation", "StudyDescription": "Lungenperfusion"}, "ventilation"),
        ({"SeriesDescription": "Lung DTPA"}, "ventilation"),
        ({"SeriesDescription": "Lunge ventral"}, "perfusion"),
        ({"StudyDescription": "Lung perfusion", "EnergyWindowInformationSequence": [window(73, 89)]}, "ventilation"),
    ],
)
def test_lung_tracers(tmp_path, attributes, tracer):
    assert scinti.inspect(save(bare(image(), ImageID="POST", **attributes), tmp_path / "a.dcm"))[0]["tracer"] == tracer


def test_two_unnamed_technetium_scans_are_refused(tmp_path):
    for seed in (1, 2):
        save(bare(image(seed), ImageID="POST"), tmp_path / f"{seed}.dcm")
    assert "--tracer" in scinti.extract(tmp_path)[0].error


@pytest.mark.parametrize(("text", "words"), [("", "--organ"), ("Myocardial perfusion", "another organ")])
def test_an_unknown_or_other_organ_is_refused(tmp_path, text, words):
    path = save(bare(image(), ImageID="POST", SeriesDescription=text), tmp_path / "a.dcm")
    assert words in scinti.extract(path)[0].error


@pytest.mark.parametrize("options", [{}, {"organ": "lung"}, {"tracer": "maa"}])
@pytest.mark.parametrize(
    "attributes",
    [
        {"SeriesDescription": "Liver perfusion"},
        {"SeriesDescription": "Leberperfusion"},
        {"SeriesDescription": "Perfusion cœur", "SpecificCharacterSet": "ISO_IR 192"},
        {"SeriesDescription": "Lung shunt"},
        {"SeriesDescription": "Leg perfusion"},
        {"SeriesDescription": "MAA liver/lung"},
        {"SeriesDescription": "Xenon", "StudyDescription": "Hirndurchblutung"},
        *({"StudyDescription": text} for text in ("Thyroid scan", "3-phase bone", "Paratiroides", "Pre-SIRT")),
        *({"StudyDescription": text} for text in ("Magenentleerung", "Scintigrafia epatica", "MAA shunt study")),
        *({"BodyPartExamined": part} for part in ("BRAIN", "HEAD", "HEART", "LIVER", "NECK", "STOMACH")),
    ],
)
def test_another_organs_name_wins_over_shared_words_agents_and_options(tmp_path, attributes, options):
    path = save(dicom(image(), **{"SeriesDescription": "Perfusion"} | attributes), tmp_path / "a.dcm")  # With MAA.
    with pytest.raises(scinti.InputError, match="another organ"):
        scinti.load(path, **options)
    (tmp_path / "m.csv").write_text("file,organ,tracer\na.dcm,lung,perfusion\n")
    assert codes(*scinti.load(path, manifest=tmp_path / "m.csv")) == []


@pytest.mark.parametrize(
    "text",
    [
        *("Perfusion head 1", "Detector head perfusion", "Perfusion post head", "Perfusion R-L shunt", "Herzog"),
        *("Lung perfusion before liver transplant", "Hepatopulmonary syndrome", "STAT POUMON-REIN"),
    ],
)
def test_words_that_only_seem_to_name_another_organ(tmp_path, text):
    (study,) = scinti.load(save(dicom(image(), SeriesDescription=text), tmp_path / "a.dcm"))
    assert (exam_of(study).organ, study.flags) == ("lung", ())


def test_lungs_within_another_examination_ask_for_review_whatever_inspect_wrote(tmp_path, run):
    save(dicom(image(), SeriesDescription="Lungs", StudyDescription="Liver MAA"), tmp_path / "a.dcm")
    run("inspect", tmp_path, "-o", tmp_path / "m.csv")
    for manifest in (None, tmp_path / "m.csv"):
        (study,) = scinti.load(tmp_path, manifest=manifest)
        assert [(flag.code, flag.review) for flag in study.flags] == [("organ_disputed", True)]


@pytest.mark.parametrize(
    ("front", "back"),
    [
        ("antero-posterior", "postero-anterior"),
        ("Anteroposteriore", "Posteroanteriore"),
        ("antéro-postérieure", "postéro-antérieure"),
        ("ventro-dorsal", "dorso-ventral"),
        ("AP", "p.a."),
    ],
)
def test_a_beams_path_names_the_side_that_it_starts_from(tmp_path, front, back):
    for seed, (text, view) in enumerate([(front, "anterior"), (back, "posterior")]):
        path = save(bare(image(seed), SeriesDescription=f"Lung {text}"), tmp_path / f"{seed}.dcm")
        (alone,), (told,) = scinti.load(path), scinti.load(path, view=text)
        assert (alone.acquisitions[0].view, codes(alone)) == (view, ["view_uncertain"])
        assert (told.acquisitions[0].view, codes(told)) == (view, [])
    assert codes(*scinti.load(tmp_path)) == []


def test_antero_posterior_as_a_protocols_name_decides_nothing(tmp_path):
    assert views(tmp_path, head(angle=180), ImageID="PA") == [("anterior", "start angle")]
    for seed in (1, 2):
        save(bare(image(seed), SeriesDescription="Lung perfusion antero-posterior"), tmp_path / "p" / f"{seed}.dcm")
    assert "both anterior" in scinti.extract(tmp_path / "p")[0].error


@pytest.mark.parametrize(
    "option",
    [{"organ": "kidney"}, {"tracer": "ventilation"}, {"frames": "30x2"}, {"dtype": "u2"}, {"view": "ant,post"}],
)
def test_an_option_without_effect_is_named(tmp_path, option):
    (study,) = scinti.load(save(dicom(image()), tmp_path / "a.dcm"), **option)
    assert codes(study) == ["option_unused"]
    assert f"--{next(iter(option))}" in study.flags[0].message


def test_a_lone_zero_angle_asks_for_review_and_yields_to_the_option(tmp_path):
    views(tmp_path, head(angle=0))
    assert [(f.code, f.review) for f in scinti.load(tmp_path)[0].flags] == [("view_uncertain", True)]
    (study,) = scinti.load(tmp_path, view="anterior")
    assert (study.acquisitions[0].view, study.flags) == ("anterior", ())


def test_a_manifest_that_nobody_edited_settles_no_doubt(tmp_path, run):
    views(tmp_path, head(angle=180, code="G-5216"))
    run("inspect", tmp_path, "-o", tmp_path / "m.csv")
    assert [flag.code for flag in scinti.load(tmp_path, manifest=tmp_path / "m.csv")[0].flags] == ["view_disputed"]
