import shutil
import subprocess

import pytest
from playwright.sync_api import expect

import scinti
from scinti.work.folder import rows_of
from tests import processes

expect.set_options(timeout=30_000)


@pytest.fixture
def desk(browser, samples, tmp_path):
    class Desk:
        studies, work, process, faults = tmp_path / "studies", tmp_path / "work", None, ()
        context = browser.new_context(viewport={"width": 1280, "height": 800})

        def start(self):
            self.process = processes.scinti(
                "review", self.studies, "--work", self.work, "--no-browser", stdout=subprocess.PIPE, text=True
            )
            self.link = self.process.stdout.readline().strip()

        def open(self, study=""):
            page = self.context.new_page()
            page.on("pageerror", lambda error: setattr(self, "faults", (*self.faults, error)))
            page.goto(f"{self.link}#{study}")
            expect(page.locator("#heading" if study else "#worklist tbody")).to_contain_text(study or "dmsa")
            return page

        def result(self, study):
            return next(each for each in scinti.extract(self.studies, work=self.work) if each.study == study)

    made = Desk()
    for name in ("dmsa", "renogram-baseline", "vq-embolism"):
        shutil.copytree(samples / name, made.studies / name)
    made.start()
    yield made
    made.context.close()
    made.process.kill()
    made.process.communicate()
    assert made.faults == ()


def settled(page):
    expect(page.locator("body")).not_to_have_class("busy")
    return page


def erase_on_the_left(page):
    """Across the patient's left organ, which a posterior view has on its left."""
    page.keyboard.press("e")
    page.fill("#size", "8")
    box = page.locator("#canvas").bounding_box()
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.48 * box["width"], box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()
    return settled(page)


def name(page, reader="A. Reader"):
    page.fill("#reader", reader)
    page.keyboard.press("Enter")


def test_a_correction_gives_the_commands_numbers_and_can_be_taken_back(desk):
    automatic, page = desk.result("dmsa").features, desk.open("dmsa")
    erase_on_the_left(page)
    corrected = desk.result("dmsa").features
    assert corrected["left_function_pct"] < automatic["left_function_pct"] - 2
    for features in (corrected, automatic):
        expect(page.locator("#numbers")).to_contain_text(f"{features['left_function_pct']:.1f}")
    for control in ("#undo", "#automatic"):
        page.click(control)
        settled(page)
        assert desk.result("dmsa").features == automatic
        erase_on_the_left(page)


def test_a_polygon_replaces_a_sides_outline(desk):
    page = desk.open("dmsa")
    page.keyboard.press("g")
    box = page.locator("#canvas").bounding_box()
    side = box["height"] / 4
    for x, y in ((0.1, -0.5), (1.1, -0.5), (1.1, 0.5), (0.1, 0.5)):
        page.mouse.click(box["x"] + box["width"] / 2 + x * side, box["y"] + box["height"] / 2 + y * side)
    page.keyboard.press("Enter")
    settled(page)
    side_cm = side / (1.3 * min(box["width"], box["height"]) / 128) * 0.32
    assert desk.result("dmsa").features["right_area_cm2"] == pytest.approx(side_cm**2, rel=0.1)


def test_a_reader_commits_before_the_model_shows(desk):
    page = desk.open()
    name(page)
    page.check("#blind")
    page.click("text=vq-embolism")
    page.fill("#reading [name=right]", "70")
    expect(page.locator(".likelihood")).to_have_count(0)
    page.fill("#reading [name=left]", "5")
    page.keyboard.press("Enter")
    (prediction,) = scinti.predict(desk.studies / "vq-embolism")
    expect(page.locator(".likelihood")).to_contain_text(f"{(prediction.likelihood_pct + 70) / 2:.0f}")
    (left,) = scinti.predict(desk.studies / "vq-embolism", lung="left", reader=desk.work / "readings.csv")
    assert left.consults_pct == {"a_reader": pytest.approx((left.likelihood_pct + 5) / 2, abs=1e-3)}


def test_a_sign_off_survives_a_kill_and_falls_with_a_change(desk):
    page = desk.open()
    name(page)
    page.click("a:text-is('dmsa')")
    expect(page.locator("#heading")).to_contain_text("dmsa")
    erase_on_the_left(page).fill("#comment", "=<b>thin</b>")
    page.keyboard.press("Enter")
    page.keyboard.press("a")
    expect(page.locator("#heading")).not_to_contain_text("dmsa")
    desk.process.kill()
    desk.process.communicate()
    desk.start()
    page = desk.open("dmsa")
    expect(page.locator("#heading .status")).to_have_text("accepted")
    expect(page.locator("#numbers")).to_contain_text("=<b>thin</b>")
    assert desk.result("dmsa").status == "accepted"
    page.click("#automatic")
    expect(page.locator("#heading .status")).to_have_text("review")
    assert "sign_off_withdrawn" in [flag.code for flag in desk.result("dmsa").flags]


def test_a_second_tab_overwrites_nothing(desk):
    first, second = desk.open("dmsa"), desk.open("dmsa")
    erase_on_the_left(first)
    name(second)
    second.click("#accept")
    expect(second.locator("#message")).to_contain_text("changed elsewhere")
    assert rows_of(desk.work / "sign-offs.csv") == []


def test_settings_and_images_are_corrected_through_the_manifest(desk):
    page = desk.open("renogram-baseline")
    page.click("#settings summary")
    page.fill("[name=time_zero_s]", "25")
    page.keyboard.press("Enter")
    settled(page)
    assert desk.result("renogram-baseline").features["time_zero_s"] == 25
    page.fill("[name=time_zero_s]", "soon")
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("soon")
    page = desk.open("vq-embolism")
    page.click("#images summary")
    page.locator(".image", has_text="ventilation.dcm").locator("[name=leave_out]").check()
    expect(page.locator("#strip")).not_to_contain_text("ventilation")
    assert desk.result("vq-embolism").features["right_area_ratio"] is None
