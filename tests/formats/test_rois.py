"""A correction is never dropped, however an editor saves it."""

import shutil

import nibabel
import nrrd
import numpy as np
import pytest

import scinti

NAME = "perfusion-posterior"


@pytest.fixture(scope="module")
def saved(samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rois")
    scinti.extract(samples / "vq-embolism", save_rois=folder)
    return folder


class Editing:
    """The saved outlines of a study, and an edit that erases the left lung's lowest 15 rows."""

    def __init__(self, study, root):
        self.study, self.root, self.home = study, root, root / study.name
        self.path = self.home / f"{NAME}.nii.gz"
        image = nibabel.load(self.path)
        self.affine, self.labels = image.affine, np.asarray(image.dataobj).copy()
        lowest = np.nonzero(self.labels == 2)[1].max()
        self.labels[:, lowest - 14 :][self.labels[:, lowest - 14 :] == 2] = 0
        self.step_mm = -np.diag(self.affine)[:2]

    def save(self, labels=None, affine=None, path=None):
        labels, affine = self.labels if labels is None else labels, self.affine if affine is None else affine
        nibabel.save(nibabel.Nifti1Image(labels, affine), path or self.path)

    def save_nrrd(self, name, labels, corner=(0, 0), **header):
        header = {
            "space": "left-posterior-superior",
            "space directions": np.diag([*self.step_mm, 1]),
            "space origin": np.array([*(self.step_mm * corner), 0]),
        } | header
        nrrd.write(str(self.home / name), labels, header)

    def result(self, **options):
        return scinti.extract(self.study, **{"rois": self.root} | options)[0]

    def is_used(self, result):
        area_cm2 = np.sum(self.labels == 2) * self.step_mm.prod() / 100
        measured = result.features["left_perfusion_posterior_area_cm2"]
        return result.provenance["rois"][NAME]["edited"] and measured == pytest.approx(area_cm2, rel=1e-5)


@pytest.fixture
def edit(saved, samples, tmp_path):
    return Editing(samples / "vq-embolism", shutil.copytree(saved, tmp_path / "rois"))


def scaled(edit):
    image = nibabel.Nifti1Image(edit.labels.astype(np.float32), edit.affine)
    image.set_data_dtype(np.uint8)
    nibabel.save(image, edit.path)
    assert not np.isin(nibabel.load(edit.path).get_fdata(), [0, 1, 2]).all()


def slicer_cropped(edit):
    columns, rows = np.nonzero(edit.labels)
    box = edit.labels[columns.min() : columns.max() + 1, rows.min() : rows.max() + 1, None]
    edit.save_nrrd(f"{NAME}.seg.nrrd", box, (columns.min(), rows.min()))


def slicer_renumbered_in_layers(edit):
    layers = np.stack([edit.labels == 2, edit.labels == 1]).astype(np.uint8)[..., None]
    header = {"kinds": ["list", *["domain"] * 3], "space directions": [[np.nan] * 3, *np.diag([*edit.step_mm, 1])]}
    for k, name in enumerate(("Left lung", "Segment_1")):
        fields = {"ID": f"s{k}", "Name": name, "Layer": str(k), "LabelValue": "1"}
        header |= {f"Segment{k}_{key}": value for key, value in fields.items()}
    edit.save_nrrd(f"{NAME}_1.seg.nrrd", layers, **header)


def reoriented(edit):
    nibabel.save(
        nibabel.Nifti1Image(edit.labels[..., None], edit.affine).as_reoriented([[1, -1], [0, 1], [2, 1]]), edit.path
    )


def twice_as_fine(edit):
    finer = edit.affine @ np.array([[0.5, 0, 0, -0.25], [0, 0.5, 0, -0.25], [0, 0, 1, 0], [0, 0, 0, 1]])
    edit.save(edit.labels.repeat(2, 0).repeat(2, 1), finer)


SAVED_AS = {
    "slicer": lambda edit: edit.save_nrrd(f"{NAME}.seg.nrrd", edit.labels[..., None]),
    "another name": lambda edit: edit.save(path=edit.home / f"{NAME}-label.nii"),
    "no affine": lambda edit: edit.save(affine=np.eye(4)),
    "ITK's default affine": lambda edit: edit.save(affine=np.diag([-1, -1, 1, 1])),
} | {each.__name__: each for each in (scaled, slicer_cropped, slicer_renumbered_in_layers, reoriented, twice_as_fine)}


@pytest.mark.parametrize("way", SAVED_AS)
def test_an_edit_is_used_however_it_is_saved(edit, way):
    SAVED_AS[way](edit)
    result = edit.result()
    assert result.error is None
    assert edit.is_used(result)
    assert "roi_misplaced" not in [flag.code for flag in result.flags]


@pytest.mark.parametrize("turn", [np.fliplr, np.flipud, np.transpose, lambda labels: np.roll(labels, 14, axis=1)])
def test_an_edit_that_does_not_lie_on_the_lungs_is_not_ok(edit, turn):
    edit.save(turn(edit.labels), np.eye(4))
    assert edit.result().status != "ok"


@pytest.mark.parametrize(
    ("name", "message"), [("Segmentation.seg.nrrd", "which region"), (f"{NAME}.mha", "NIfTI or NRRD")]
)
def test_a_map_that_cannot_be_used_is_named(edit, name, message):
    edit.save_nrrd(name, edit.labels[..., None])
    assert name in (error := edit.result().error)
    assert message in error


def test_two_different_edits_of_one_region_are_refused(edit):
    edit.save()
    edit.save_nrrd(f"{NAME}.seg.nrrd", np.roll(edit.labels, 1, 0)[..., None])
    assert "keep one" in edit.result().error


def test_an_edit_follows_its_images_under_another_name(edit, tmp_path):
    edit.save()
    edit.study = shutil.copytree(edit.study, tmp_path / "renamed")
    for _ in range(2):  # The first run also saves untouched outlines under the new name.
        assert edit.is_used(edit.result(save_rois=edit.root))
    scinti.extract(edit.study, save_rois=edit.root)
    assert edit.is_used(edit.result())


def test_an_edit_saved_to_another_folder_stays_an_edit(edit, tmp_path):
    SAVED_AS["slicer"](edit)
    edit.result(save_rois=tmp_path / "copy")
    scinti.extract(edit.study, save_rois=tmp_path / "copy", force=True)
    assert edit.is_used(edit.result(rois=tmp_path / "copy"))


def test_resume_notices_an_edit_under_another_name(edit, run, tmp_path):
    study = shutil.copytree(edit.study, tmp_path / "renamed")
    call = "extract", study, "--rois", edit.root, "-o", tmp_path / "out.csv", "--resume"
    assert ["(1 kept" in run(*call).stderr for _ in range(2)] == [False, True]
    edit.save()
    assert "(0 kept" in run(*call).stderr
