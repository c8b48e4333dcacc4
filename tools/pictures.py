"""Makes the manual's pictures from the samples. Run by `make docs`; needs Chromium."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import steps
from playwright.sync_api import Browser, sync_playwright

import scinti
from scinti.drawing import rendering
from scinti.run.simulation import write_cohort

A4_PX = 760
SCINTI = Path(sys.executable).with_name("scinti")


def report(browser: Browser, study: Path, scratch: str, picture: Path) -> None:
    scinti.predict(study, report=scratch)
    printed(browser, Path(scratch, f"{study.name}.html"), picture)


def agreement(browser: Browser, scratch: Path, picture: Path) -> None:
    write_cohort("dmsa", scratch, 50, seed=5, jobs=None)
    subprocess.run([SCINTI, "extract", scratch, "-o", scratch / "features.csv"], check=False)
    pair = ["--reference", str(scratch / "labels.csv"), "--pair", "left_function_pct=true_left_function_pct"]
    subprocess.run(
        [SCINTI, "agree", scratch / "features.csv", *pair, "--report", scratch / "report"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    printed(browser, scratch / "report" / "agreement.html", picture)


def printed(browser: Browser, html: Path, picture: Path) -> None:
    page = browser.new_page(viewport={"width": A4_PX, "height": A4_PX}, device_scale_factor=1.25)
    page.emulate_media(media="print")
    page.goto(html.as_uri())
    page.add_style_tag(content="body { padding: 20px }")
    page.screenshot(path=picture, full_page=True)


def review(browser: Browser, study: Path, scratch: str, picture: Path) -> None:
    command = [SCINTI, "review", study.parent, "--work", scratch, "--no-browser"]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            page = browser.new_page(viewport={"width": 1280, "height": 760})
            page.goto(f"{server.stdout.readline().strip()}#{study.name}")
            page.wait_for_selector("#diagram svg")
            page.locator("#progress", has_not_text="Measuring").wait_for()
            page.screenshot(path=picture)
        finally:
            server.terminate()


def main(samples: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        report(browser, samples / "vq-eight-views", scratch, folder / "lung-report.png")
        review(browser, samples / "vq-eight-views", scratch, folder / "review.png")
        agreement(browser, Path(scratch, "cohort"), folder / "agreement.png")
    for name, plate in steps.plates(samples).items():
        rendering.pixels(plate, dpi=150).save(folder / name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
