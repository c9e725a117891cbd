"""Real Chromium. A test module imports both fixtures: `from tests.support.browser import browser, page`."""

import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test on any console error or network request. `page.problems` lists them so far."""
    page = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)
    page.set_default_timeout(20_000)
    page.problems = problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith(("file:", "data:", "blob:")) or problems.append(sent.url))
    yield page
    page.close()
    assert not problems


def open_site(page, index, *, embed=None, at=""):
    """Opens a page (`at="#Videos"`) or one panel, and waits until it is drawn."""
    page.goto("about:blank")
    page.goto(f"{index.with_name('embed.html').as_uri()}?embed={embed}" if embed else index.as_uri() + at)
    page.wait_for_selector("body[data-ready]")
