import csv

from playwright.sync_api import expect

import stainqc
from stainqc.store.database import Database
from stainqc.store.models import Measurement
from support.browsing import served
from support.cohorts import add_slides


def tooltip(page, chart, mark):
    page.locator(f"#{chart} {mark}").last.hover(force=True)
    return page.locator(f"#{chart} .hoverlayer")


def test_the_figures_can_be_read_by_a_lab_manager(out, visitor):
    with Database(out, stainqc.Settings(), create=True) as database, served(out) as url:
        page = visitor()
        for path, words in (
            ("/", "No slides yet."),
            ("/overview", "Nothing was scanned"),
            ("/cohort", "No judged slide matches."),
        ):
            page.goto(url + path)
            expect(page.get_by_text(words)).to_be_visible()
        with database.writing.begin() as session:
            add_slides(session, "steady", 60)
            add_slides(session, "fading", 60, fade_from=40)
            add_slides(session, "<b>large", 8)
            areas = session.query(Measurement).filter_by(name="tissue.area_mm2")
            areas.filter(Measurement.result_id > 120).update({"value": 5000})
            areas.filter(Measurement.result_id == 128).update({"value": 6000})

        page.goto(f"{url}/overview")
        expect(page.locator("#figures .notice")).to_contain_text("fading. Eosin has faded")
        expect(page.locator("#scanners tr", has_text="steady")).to_contain_text("60")
        expect(tooltip(page, "outcomes", ".point")).to_contain_text("Pass")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        assert sum(int(row["scans"]) for row in rows) == 128

        page.goto(f"{url}/cohort")
        expect(page.locator("#distribution .xtitle")).to_have_text("Tissue area (mm²)")
        expect(page.locator("#distribution .legendtext").first).to_have_text("<b>large")
        expect(page.locator("#drift .ytitle")).to_have_text("Eosin (OD)")
        expect(page.locator("#drift .notice", has_text="fading")).to_contain_text(
            "Eosin has faded."
        )
        expect(page.locator("#drift .notice", has_text="steady.").last).to_contain_text("is steady")
        expect(page.locator("#constellation .scatterlayer .point")).to_have_count(128)
        assert not [label for label in page.locator("option").all_inner_texts() if "_" in label]
        # All of one source's slides are large, so only the one that differs there is unusual.
        unusual = page.locator("#outliers a").all_inner_texts()
        assert set(unusual[:2]) == {"fading-0.svs", "steady-0.svs"}
        assert [name for name in unusual if "large" in name] == ["<b>large-7.svs"]
        expect(tooltip(page, "constellation", ".scatterlayer .point")).to_contain_text(".svs")
        page.mouse.down()
        page.mouse.up()
        expect(page.locator(".title h1")).to_contain_text(".svs")

        page.goto(f"{url}/?view=all")
        page.get_by_role("link", name="Next").click()
        page.locator(".name").nth(7).click()
        name = page.locator(".title h1").inner_text()
        page.locator("#back").click()
        expect(page.locator("#paging")).to_contain_text("128 slides, page 2 of 3")
        expect(page.get_by_role("link", name=name)).to_be_focused()
