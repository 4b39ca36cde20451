import pytest
from httpx import HTTPStatusError
from playwright.sync_api import expect

import stainqc
from support.browsing import HOSTILE, button, look, people_in, press, refresh, scan, served
from support.formats import picture, write_tiff

_RED_NEAR_THE_EDGE = """async (image) => {
    await image.decode();
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(image, -image.naturalWidth + 20, -image.naturalHeight / 2);
    return canvas.getImageData(0, 0, 1, 1).data[0];
}"""


def decide(daemon, slide, kind, **more):
    made = {"kind": kind, "person": "Ben", **more}
    daemon.http.post(f"/api/slides/{slide['id']}/decisions", json=made).raise_for_status()


def test_it_opens_on_what_needs_a_person_and_the_glass_to_pull_prints(daemon, page):
    accepted, asked, _ = scan(daemon, "view-accepted.tiff", "view-asked.tiff", f"view-{HOSTILE}")
    scan(daemon, "view-dark.tiff", brightness=70)
    decide(daemon, accepted, "accept")
    decide(daemon, asked, "rescan", note="Wipe it <first>.")
    page.goto(f"{daemon.url}/?search=view-")
    expect(page.locator(".name")).to_have_text(["view-dark.tiff", f"view-{HOSTILE}"])
    expect(page.locator(".tabs b")).to_have_text(["2", "2", "0", "4"])
    page.get_by_role("link", name="Glass to pull").click()
    expect(page.locator(".name")).to_have_text(["view-dark.tiff", "view-asked.tiff"])
    page.emulate_media(media="print")
    expect(page.locator(".top, .filters, .tabs").locator("visible=true")).to_have_count(0)
    expect(page.get_by_text("Ben: Wipe it <first>.")).to_be_visible()
    page.emulate_media(media="screen")
    page.get_by_role("link", name="Recent decisions").click()
    page.wait_for_load_state()
    page.locator(".row", has_text="view-accepted").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("undone by Ada")).to_be_visible()
    expect(page.locator("#view-open b")).to_have_text("3")


def test_deciding_by_keyboard_moves_on_through_ones_own_list(daemon, page):
    scan(daemon, "other.tiff", brightness=70)
    scan(daemon, *(f"own-{number}.tiff" for number in range(4)))
    page.goto(daemon.url)
    press(page, "/")
    page.keyboard.type("OWN-\n")
    expect(page.locator(".row")).to_have_count(4)
    page.wait_for_load_state()
    names = page.locator(".name").all_inner_texts()
    press(page, "j", "j", "Enter")
    expect(page.locator(".title h1")).to_have_text(names[1])
    look(page)
    press(page, "a", "Enter")
    expect(page.locator(".title h1")).to_have_text(names[2])
    expect(page.locator("#toast")).to_contain_text(f"Accepted {names[1]}.")
    look(page)
    press(page, "u", "Enter")
    expect(page.locator(".title h1")).to_have_text(names[1])
    look(page)
    press(page, "r", "Enter")
    expect(page.locator(".title h1")).to_have_text(names[2])
    page.wait_for_load_state()
    press(page, "w")
    expect(page.locator(".name")).to_have_text([names[0], *names[2:]])
    expect(page.get_by_role("link", name=names[2])).to_be_focused()
    done = ["Ada accepted", "Ada undid “accepted”", "Ada asked for a rescan"]
    assert people_in(daemon.wait_for(names[1])) == done


def test_several_are_decided_and_undone_at_once_but_never_one_that_changed(daemon, page):
    slides = scan(daemon, *(f"bulk-{number}.tiff" for number in range(3)))
    page.goto(f"{daemon.url}/?search=bulk-")
    page.get_by_label("Select all").check()
    page.get_by_label("Note").fill("Seen under the microscope.")
    decide(daemon, slides[0], "rescan")
    refresh(page)
    expect(page.locator("#toast")).to_contain_text("no longer selected: bulk-0.tiff")
    button(page, "Accept").click()
    expect(page.locator("#toast")).to_contain_text("Accepted 2 slides.")
    expect(page.get_by_text("Nothing needs a person among these slides.")).to_be_visible()
    now = [daemon.wait_for(slide["name"]) for slide in slides]
    assert [slide["decision"] for slide in now] == ["rescan", "accept", "accept"]
    assert now[1]["standing"]["note"] == "Seen under the microscope."
    button(page, "Undo").click()
    expect(page.locator(".row")).to_have_count(2)


def test_a_tick_does_not_pass_to_a_new_scan_of_the_same_name(daemon, page):
    daemon.gate.touch()
    scan(daemon, name := "tick-judge-gated.tiff")
    page.goto(f"{daemon.url}/?view=all&search=tick-")
    page.get_by_label(f"Select {name}").check()
    daemon.gate.unlink()
    write_tiff(daemon.inbox / name, picture(brightness=60))
    daemon.wait_for(name, state="running")
    refresh(page)
    daemon.gate.touch()
    daemon.wait_for(name, verdict="rescan")
    daemon.gate.unlink()
    refresh(page)
    assert not page.get_by_label(f"Select {name}").is_checked()
    expect(page.locator("#toast")).to_contain_text(f"no longer selected: {name}")


def test_a_superseded_slide_cannot_be_accepted_since_it_would_stay_held(daemon, page):
    old, new = scan(daemon, "superseded-1.tiff", "superseded-2.tiff")
    link = {"rescan": new["id"], "person": "Ben"}
    daemon.http.post(f"/api/slides/{old['id']}/rescan", json=link).raise_for_status()
    with pytest.raises(HTTPStatusError, match="409"):
        decide(daemon, old, "accept")
    page.goto(f"{daemon.url}/?view=all&search=superseded-")
    page.get_by_label("Select all").check()
    button(page, "Accept").click()
    expect(page.locator("#toast")).to_contain_text("Accepted superseded-2.tiff.")


def test_a_browser_does_not_show_the_previews_of_other_results_that_it_has_kept(
    tmp_path, probe, visitor
):
    page, seen, port = visitor(), [], 0
    for brightness in (60, 190):
        slide = write_tiff(tmp_path / "a.tiff", picture(brightness=brightness))
        stainqc.run(slide, out := tmp_path / str(brightness), render=False)
        with served(out, port) as url:
            page.goto(url)
            seen.append(page.locator("img.preview").evaluate(_RED_NEAR_THE_EDGE))
            port = url.rpartition(":")[2]
            page.goto("about:blank")
    assert seen[0] < 100 < seen[1]


def test_it_updates_by_itself_and_keeps_focus_ticks_text_and_place(daemon, page):
    scan(daemon, *(f"live-{number}.tiff" for number in range(4)))
    page.set_viewport_size({"width": 1100, "height": 400})
    page.goto(f"{daemon.url}/?search=live-")
    page.get_by_label("Search").fill("half typed")
    press(page, "Escape", "j", "j", "j", "x")
    row = page.locator("#" + page.locator(".row").nth(2).get_attribute("id"))
    top = row.bounding_box()["y"]
    scan(daemon, "live-dark.tiff", brightness=70)
    expect(page.locator(".row").first).to_contain_text("The slide is too dark.")
    expect(row.locator(".name")).to_be_focused()
    expect(row.locator("input")).to_be_checked()
    expect(page.get_by_label("Search")).to_have_value("half typed")
    assert row.bounding_box()["y"] == pytest.approx(top, abs=1)
    decide(daemon, {"id": row.get_attribute("data-id")}, "accept")
    refresh(page)
    expect(page.locator(".name").last).to_be_focused()


def test_slides_are_grouped_by_case_and_a_cases_others_are_one_click_away(daemon, page):
    scan(daemon, "S1-A1.tiff", "S2-A1.tiff", "S1-B1.tiff")
    page.goto(f"{daemon.url}/?search=1.tiff&order=case")
    assert page.locator(".group").all_inner_texts()[:2] == ["Case S2", "Case S1"]
    page.get_by_role("link", name="S1-A1.tiff").click()
    page.locator("#case").get_by_role("link", name="S1-B1.tiff").click()
    expect(page.locator(".title h1")).to_have_text("S1-B1.tiff")
