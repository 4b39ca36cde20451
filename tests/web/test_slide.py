import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import stainqc
from support import stainqc as command
from support.browsing import button, look, people_in, press, refresh, scan, served
from support.formats import picture, write_tiff


def address(daemon, slide):
    """In a list of its own."""
    return f"{daemon.url}/slides/{slide['id']}?view=all&search={slide['name']}"


def settled(page):
    expect(page.locator(".leaflet-tile").first).to_be_attached()
    expect(page.locator(".leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)


def brightness(page):
    settled(page)
    page.wait_for_timeout(400)  # tiles fade in
    shot = np.asarray(Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("L"))
    return shot[200:350, 300:500].mean()


def test_an_update_takes_nothing_away_and_typing_decides_nothing(daemon, page):
    name = "render-gated.tiff"
    write_tiff(daemon.inbox / name, picture(3000, 2000, brightness=70), steps=(1, 4))
    look(page, address(daemon, daemon.wait_for(name, state="done")))
    page.get_by_label("corner").check()
    press(page, "1", "n")
    page.keyboard.type("A tear ")
    view = page.locator("#map .leaflet-thumbnail-pane img").bounding_box()
    daemon.gate.touch()
    expect(page.get_by_label("Compare with corrected")).to_be_attached()
    page.keyboard.type("at the rim")
    expect(page.get_by_label("Note")).to_have_value("A tear at the rim")
    expect(page.locator("#map .leaflet-masks-pane img")).to_be_visible()
    assert page.locator("#map .leaflet-thumbnail-pane img").bounding_box() == view
    for words in ("Ada\n", "Art\n", "a \n", "Bart\n", "rat"):
        press(page, "Escape")
        page.keyboard.type(words)
    refresh(page)
    assert people_in(daemon.wait_for(name)) == []
    page.get_by_label("corner").uncheck()
    original = brightness(page)
    page.get_by_label("Compare with corrected").check()
    page.locator("#compare").fill("0")
    assert brightness(page) == pytest.approx(original / 2, abs=3)
    page.get_by_text("Downloads").click()
    refresh(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="corrected.tiff").click()
    assert download.value.suggested_filename == "render-gated-corrected.tiff"


def test_the_second_person_sees_the_firsts_decision_before_making_theirs(daemon, page, visitor):
    [slide], ben = scan(daemon, "shared.tiff"), visitor(daemon.url, "Ben")
    look(ben, address(daemon, slide))
    # Ben's page has not heard the news when he presses the button.
    ben.route(re.compile(r"/slides/\d+\?"), lambda route: route.abort())
    look(page, address(daemon, slide))
    page.get_by_label("Note").fill("It is <b>soft</b>.")
    button(page, "Ask for a rescan").click()
    expect(page.locator("#toast")).to_contain_text("Asked for a rescan of shared.tiff.")
    button(ben, "Accept").click()
    expect(ben.locator("#toast")).to_contain_text("Someone has decided on shared.tiff")
    expect(ben.get_by_text("may be out of date")).to_be_visible()
    ben.unroute_all()
    refresh(ben)
    expect(ben.locator("#standing")).to_contain_text(re.compile("Ada asked.*It is <b>soft</b>"))
    press(ben, "a", "Enter")
    expect(button(ben, "I have seen this")).to_be_focused()
    assert daemon.wait_for("shared.tiff")["decision"] == "rescan"
    press(ben, "Enter", "a", "Enter")
    expect(ben.locator("#toast")).to_contain_text("Accepted shared.tiff.")
    done = people_in(daemon.wait_for("shared.tiff"))
    assert done == ["Ada asked for a rescan", "Ben accepted"]


def test_nothing_is_lost_or_doubled(daemon, page):
    scan(daemon, "pair-1.tiff", "pair-2.tiff")
    page.goto(f"{daemon.url}/?search=pair-")
    first, second = page.locator(".name").all_inner_texts()
    page.locator(".name").first.click()
    look(page)
    page.keyboard.type("nA fold?\nj")
    expect(page.locator(".title h1")).to_have_text(second)
    page.wait_for_load_state()
    page.get_by_label("Note").fill("Half a thought")
    page.get_by_role("link", name="Previous").click()
    expect(page.locator("#history")).to_contain_text("A fold?")
    look(page)
    button(page, "Accept").dblclick(delay=80)
    expect(page.locator(".title h1")).to_have_text(second)
    expect(page.get_by_label("Note")).to_have_value("Half a thought")
    assert people_in(daemon.wait_for(first)) == ["Ada left a note", "Ada accepted"]
    assert people_in(daemon.wait_for(second)) == []


def test_a_rescan_that_lands_under_a_note_is_shown_beside_the_scan_that_it_replaces(daemon, page):
    [slide] = scan(daemon, "again.tiff", brightness=70)
    look(page, address(daemon, slide))
    earlier = daemon.http.get(f"/api/slides/{slide['id']}/files/overview.jpg").content
    page.keyboard.type("nStill typing")
    scan(daemon, "again.tiff")
    expect(page.locator("#badges")).to_contain_text("review")
    expect(page.locator("#changed")).to_contain_text("It has a new result.")
    expect(page.get_by_label("Note")).to_be_focused()
    expect(page.get_by_label("Note")).to_have_value("Still typing")
    button(page, "I have seen this").click()
    button(page, "Check again").click()
    expect(page.locator("#changed")).to_be_visible()
    daemon.wait_for("again.tiff")
    refresh(page)
    with page.expect_response(re.compile("earlier-scan")) as shown:
        page.get_by_label("Beside the earlier scan").check()
    expect(page.locator("#other-map img")).to_be_visible()
    assert shown.value.body() == earlier


def test_a_rescan_is_chosen_by_name_and_links_and_marks_are_undone(daemon, page):
    [old], [new] = scan(daemon, "old.tiff", brightness=70), scan(daemon, "0007.tiff")
    look(page, address(daemon, old))
    button(page, "This finding is wrong").click()
    expect(button(page, "Ada marked this as wrong")).to_be_visible()
    assert daemon.wait_for("old.tiff")["marks"][0]["reason"] == "The slide is too dark."
    button(page, "Ada marked this as wrong").click()
    expect(button(page, "This finding is wrong")).to_be_visible()
    button(page, "Link a rescan").click()
    page.keyboard.type("0007\n")
    expect(page.get_by_text("Choose one of the slides.")).to_be_visible()
    expect(page.get_by_role("radio")).to_have_count(1)
    page.get_by_label("0007.tiff").check()
    page.get_by_role("button", name="Link", exact=True).click()
    with page.expect_response(re.compile(f"/slides/{new['id']}/files/thumbnail")):
        page.get_by_label("Beside its rescan").check()
    expect(page.locator("#other-name")).to_have_text("0007.tiff")
    page.locator("#standing").get_by_role("button", name="Undo").click()
    expect(page.locator("#beside")).to_be_hidden()
    expect(page.locator("#changed")).to_be_hidden()
    slide = daemon.wait_for("old.tiff", rescanned_as=None)
    assert slide["marks"] == [] and len(people_in(slide)) == 4


def test_tiles_that_fail_are_announced_and_loaded_again(daemon, page):
    write_tiff(daemon.inbox / "large.tiff", picture(3000, 2000, brightness=70), steps=(1, 4))
    page.route(re.compile("/(tiles|crops)/"), lambda route: route.fulfill(status=502))
    look(page, address(daemon, daemon.wait_for("large.tiff")))
    page.locator(".crop").first.click()
    settled(page)
    expect(page.get_by_text("did not load")).to_be_visible()
    assert brightness(page) > 150, "the thumbnail shows through"
    page.unroute_all()
    button(page, "Load again").click()
    expect(page.get_by_text("did not load")).to_be_hidden()
    assert brightness(page) < 110


def test_a_slide_with_no_scale_is_given_one_and_keeps_its_arrival(daemon, page):
    [slide] = scan(daemon, "unscaled.tiff", mpp=None)
    look(page, address(daemon, slide))
    expect(page.locator(".reasons")).to_contain_text("The scale is unknown")
    expect(page.locator(".reasons")).not_to_contain_text("--")
    for typed in ("40x", "0,5"):
        page.get_by_label("Micrometres a pixel").fill(typed)
        press(page, "Enter")
        expect(page.locator("#toast")).to_contain_text("A scale is a number")
    expect(page.locator("#facts")).to_contain_text("0.5 µm each (assumed)")
    assert daemon.wait_for("unscaled.tiff")["arrived_at"] == slide["arrived_at"]


def test_without_a_daemon_the_page_says_what_became_of_a_retry(inbox, out, visitor, probe):
    for name in ("a.tiff", "b.tiff"):
        stainqc.run(write_tiff(inbox / name), out, render=False)
    with served(out) as url:
        page, tile = visitor(url, "Ada"), f"{url}/api/slides/1/tiles/original/0/0/0.jpg"
        assert page.request.get(tile).ok
        write_tiff(inbox / "a.tiff", picture(seed=1))
        assert page.request.get(tile).status == 404
        look(page, f"{url}/slides/1")
        expect(page.get_by_text("moved or replaced")).to_be_visible()
        (inbox / "a.tiff").unlink()
        button(page, "Check again").click()
        expect(page.locator("#toast")).to_contain_text("The file of a.tiff is gone")
        look(page, f"{url}/slides/2")
        button(page, "Check again").click()
        expect(page.get_by_text("No daemon is running")).to_be_visible()
        assert "b.tiff" in command("retry", "--out", out).stdout
        expect(page.locator("#changed")).to_contain_text("It has a new result.")


def test_an_upright_tablet_shows_every_control_in_the_systems_theme(daemon, visitor):
    [slide] = scan(daemon, "tablet.tiff", brightness=70)
    size = {"width": 768, "height": 1024}
    page = visitor(viewport=size, has_touch=True, is_mobile=True, color_scheme="dark")
    page.goto(address(daemon, slide))
    page.get_by_label("Compare with corrected").tap()
    controls = page.locator("#map .leaflet-control-zoom-in, #compare, #actions button, #next")
    for control in controls.all():
        expect(control).to_be_in_viewport(ratio=1)
    for control in controls.all()[1:]:
        control.tap(trial=True)  # which fails if something covers it

    def shade():
        return np.asarray(Image.open(io.BytesIO(page.locator("aside").screenshot()))).mean()

    assert shade() < 80
    page.emulate_media(color_scheme="light")
    assert shade() > 180
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("/", "/decisions", f"/slides/{slide['id']}", "/overview", "/cohort", "/api"):
        assert page.goto(daemon.url + path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
