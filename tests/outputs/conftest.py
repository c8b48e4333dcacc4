import shutil

import pytest

import scinti

MARKUP = "<img src=x onerror=alert(1)> & $x_$ #1"


@pytest.fixture(scope="session")
def report(samples, tmp_path_factory):
    """The report of an embolism, a stenosis, a study that failed, and one with markup for a name."""
    folder = tmp_path_factory.mktemp("studies")
    for name in ("vq-embolism", "renogram-captopril"):
        shutil.copytree(samples / name, folder / name)
    shutil.copytree(samples / "vq-matrices", folder / MARKUP)
    (folder / "broken").mkdir()
    (folder / "broken" / "a.dcm").write_bytes((samples / "vq-normal" / "perfusion.dcm").read_bytes()[:9000])
    pages = tmp_path_factory.mktemp("report")
    predictions = scinti.predict(folder, report=pages, dicom_out=pages, reader={"vq-embolism": 60})
    return pages, {prediction.study: prediction for prediction in predictions}


@pytest.fixture
def opened(browser):
    """Opens a file. The test fails if the page logs anything, opens a dialog, or asks for anything but a page."""
    page, faults = browser.new_page(offline=True), []

    def requested(request):
        if not (request.is_navigation_request() and request.url.startswith("file:")):
            faults.append(request.url)

    page.on("request", requested)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(str(fault)))

    def open_file(path):
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.loading == 'lazy' || image.naturalWidth)")
        assert "research software" in page.inner_text("footer")
        return page

    yield open_file
    page.close()
    assert faults == []
