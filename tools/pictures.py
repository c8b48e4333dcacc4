"""Makes the README's pictures: two samples' reports, as they print. Run by `make docs`; needs Chromium."""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import scinti

PICTURES = {"lung-report.png": "vq-embolism", "renal-report.png": "renogram-captopril"}
A4_PX = 760


def main(samples: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as report, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": A4_PX, "height": A4_PX}, device_scale_factor=1.25)
        page.emulate_media(media="print")
        for name, study in PICTURES.items():
            scinti.predict(samples / study, report=report)
            page.goto(Path(report, f"{study}.html").as_uri())
            page.add_style_tag(content="body { padding: 20px }")
            page.screenshot(path=folder / name, full_page=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
