import contextlib
import re

import pytest
from playwright.sync_api import sync_playwright

from support import PROBE, Daemon, required_program

_IDENTITY = r"^(?P<identifier>(?P<case>S\d+)-[A-Z]\d)"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """With the quick stages, which send a slide to review unless it is dark."""
    folder = tmp_path_factory.mktemp("site")
    (inbox := folder / "scanner").mkdir()
    settings = PROBE | {"STAINQC_PATIENCE_SECONDS": "0", "PROBE_GATE": str(folder / "gate")}
    settings |= {"STAINQC_IDENTITY__NAME_PATTERN": _IDENTITY}
    with Daemon(folder / "out", inbox, env=settings) as running:
        running.inbox, running.gate = inbox, folder / "gate"
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=required_program("chromium"))


@pytest.fixture
def visitor(browser):
    """Opens a browser of one's own, signed in if it is given an address and a name.

    It fails the test on a script error, a dialogue, or a request to anywhere but loopback.
    """
    faults = []

    def opened(url=None, name=None, **options):
        page = stack.enter_context(browser.new_context(**options)).new_page()
        stack.callback(page.goto, "about:blank")  # closing in mid-navigation can hang
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        local = re.compile(r"https?://127\.0\.0\.1:|data:")
        page.on("request", lambda sent: local.match(sent.url) or faults.append(sent))
        if name:
            assert page.request.post(f"{url}/session", data={"name": name}).ok
        return page

    with contextlib.ExitStack() as stack:
        yield opened
    assert faults == []


@pytest.fixture
def page(daemon, visitor):
    return visitor(daemon.url, "Ada")
