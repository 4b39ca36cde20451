"""People at the page, in Chromium."""

import contextlib
import re
import subprocess

from playwright.sync_api import expect

from . import COMMAND
from .formats import picture, write_tiff

HOSTILE = "<img src=x onerror=alert(1)>'\".tiff"
expect.set_options(timeout=60_000)


@contextlib.contextmanager
def served(out, port=0):
    command = [*COMMAND, "serve", "--out", out, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


def scan(daemon, *names, brightness=190, **options):
    """Puts slides in the inbox, and returns them once they are finished."""
    for name in names:
        pixels = picture(seed=sum(name.encode()), brightness=brightness)
        write_tiff(daemon.inbox / name, pixels, **options)
    return [daemon.wait_for(name) for name in names]


def refresh(page):
    """As when its tab is brought to the front, which saves waiting for the next turn."""
    page.evaluate(
        """() => new Promise((done) => {
            document.dispatchEvent(new Event("visibilitychange"));
            document.addEventListener("refreshed", done);
        })"""
    )


def look(page, address=None):
    """A slide's page takes no decision in its first half second."""
    if address:
        page.goto(address)
    page.wait_for_load_state()
    page.wait_for_timeout(max(550 - page.evaluate("performance.now()"), 0))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def button(page, name):
    return page.get_by_role("button", name=name).first


def sign_in(page, name, password=None):
    page.wait_for_load_state()
    page.get_by_label("Your name").fill(name)
    if password is not None:
        page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def people_in(slide):
    """What people did to a slide, as the API gives it."""
    return [f"{entry['by']} {entry['what']}" for entry in slide["history"] if entry["by"]]
