import os
import shutil

import pytest

from tests.web.driver import Web

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "msedge")


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run: while Playwright is on, no other test can run an event loop."""
    named = os.environ.get("TRIAGE_TEST_BROWSER")
    program = next(filter(None, map(shutil.which, [named] if named else _BROWSERS)), None)
    if program is None:
        pytest.skip("no Chromium on PATH or in TRIAGE_TEST_BROWSER; .ci/browser installs one")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_web(browser, tmp_path):
    """Makes the test's one `Web`. No script of the page may fail in it."""
    made = []
    yield lambda **options: made.append(Web(browser, tmp_path, **options)) or made[0]
    for web in made:
        web.close()
        assert web.page_errors == []


@pytest.fixture
def web(open_web):
    return open_web()
