import contextlib
import io
import re
import subprocess

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import stainqc
from stainqc.store.database import Database
from support import COMMAND, required_program
from support.cohorts import add_slides
from support.formats import picture, write_tiff

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=required_program("chromium"))


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialogue, or a request to anywhere but loopback."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on(
            "request",
            lambda sent: re.match(r"http://127\.0\.0\.1:|data:", sent.url) or faults.append(sent),
        )
        yield page
        assert faults == []


@contextlib.contextmanager
def served(out):
    command = [*COMMAND, "serve", "--out", out, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


def test_the_worklist_is_live_and_names_stay_text(daemon, page):
    page.goto(daemon.url)
    expect(page.locator(".worklist li").first).to_contain_text("The slide is too dark.")
    expect(page.get_by_text(daemon.hostile)).to_be_visible()
    write_tiff(daemon.inbox / "late.tiff", picture(seed=3))
    expect(page.get_by_text("late.tiff")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("cut")
    page.keyboard.press("Enter")
    expect(page.locator(".worklist li")).to_have_count(1)
    page.wait_for_load_state()
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator(".reasons")).to_contain_text("truncated")
    expect(page.get_by_text("There is no picture")).to_be_visible()


def test_the_viewer_compares_overlays_and_leads_to_a_reason(daemon, page):
    page.goto(f"{daemon.url}/slides/{daemon.ids['dark.tiff']}")

    def brightness():
        page.wait_for_load_state("networkidle")
        expect(page.locator(".leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)
        page.wait_for_timeout(600)
        shot = np.asarray(Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("L"))
        return shot[250:420, 300:550].mean()

    with page.expect_response(re.compile("/tiles/original/")):
        page.get_by_role("button", name="Show").click()
    expect(page.locator("path.leaflet-interactive, .leaflet-overlay-pane path")).to_be_visible()
    page.locator("#compare").fill("100")
    original = brightness()
    page.locator("#compare").fill("0")
    corrected = brightness()
    assert corrected == pytest.approx(original / 2, abs=3)
    with page.expect_response(re.compile("/overlays/corner")):
        page.get_by_label("corner").check()
    assert brightness() > corrected + 5
    page.get_by_text("probe", exact=False).first.click()
    expect(page.get_by_role("link", name="brightness")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="corrected.tiff").click()
    assert download.value.suggested_filename == "dark-corrected.tiff"


def test_a_person_decides_by_keyboard_and_notes_stay_text(daemon, page):
    page.goto(f"{daemon.url}/slides/{daemon.ids[daemon.hostile]}")
    page.keyboard.press("a")
    expect(page.get_by_label("Your name")).to_be_focused()
    page.keyboard.type("Ada <b>")
    page.keyboard.press("Escape")
    page.keyboard.press("n")
    page.keyboard.type("a <script>alert(1)</script> tear")
    page.keyboard.press("Enter")
    page.keyboard.press("r")
    expect(page.locator(".history li").first).to_contain_text("Ada <b> asked for a rescan")
    expect(page.locator(".history li").first).to_contain_text("a <script>alert(1)</script> tear")
    expect(page.locator(".badge")).to_have_text(["review", "rescan asked for"])
    page.wait_for_load_state()
    page.keyboard.press("t")
    expect(page.locator(".history li").first).to_contain_text("stainqc: review")
    expect(page.locator(".history li")).to_have_count(4)


@pytest.mark.parametrize("path", ["/", "/slides/1", "/slides/2", "/cohort", "/api"])
def test_nothing_overflows_a_phone(daemon, page, path):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.goto(daemon.url + path).ok
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_finished_results_are_served_without_a_daemon(out, page):
    with Database(out, stainqc.Settings(), create=True) as database, served(out) as url:
        page.goto(url)
        expect(page.get_by_text("No slides yet.")).to_be_visible()
        page.get_by_role("link", name="Cohort").click()
        expect(page.get_by_text("No judged slide matches.")).to_be_visible()
        with database.writing.begin() as session:
            add_slides(session, "steady", 60)
            add_slides(session, "fading", 60, fade_from=40)
        page.goto(f"{url}/cohort?drift=eosin")
        expect(page.locator("#constellation circle")).to_have_count(120)
        expect(page.locator("#drift tr").first).to_contain_text(re.compile(r"fading.*-\d+\.\d σ"))
        page.locator("#outliers").get_by_role("link", name="steady-0.svs").click()
        expect(page.get_by_role("heading", name="steady-0.svs")).to_be_visible()
        page.goto(url)
        page.get_by_role("link", name="Next").click()
        expect(page.get_by_text("120 slides, page 2 of 3")).to_be_visible()


def test_a_replaced_file_is_not_shown_under_the_old_verdict(inbox, out, page, probe):
    stainqc.run(write_tiff(inbox / "a.tiff"), out)
    with served(out) as url:
        tile = f"{url}/api/slides/1/tiles/original/0/0/0.jpg"
        assert page.request.get(tile).ok
        write_tiff(inbox / "a.tiff", picture(seed=1))
        assert page.request.get(tile).status == 404
        page.goto(f"{url}/slides/1")
        expect(page.get_by_text("moved or replaced")).to_be_visible()
