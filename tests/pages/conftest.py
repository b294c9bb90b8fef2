"""Headless Chromium on the experiment pages, opened from disk as an experimenter opens them."""

import csv
import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Experiment:
    """One page, with the steps that both experiments share."""

    def __init__(self, page, folder):
        self.page = page
        (self.sample,) = (EXAMPLES / folder).glob("*.csv")
        self.sample_rows = read_csv(self.sample)
        page.goto((EXAMPLES / folder / "index.html").as_uri())

    def pick(self, content=None):
        """Picks a file with this content, or the sample, and returns the page's complaint."""
        content = self.sample.read_bytes() if content is None else content
        data = content.encode() if isinstance(content, str) else content
        file = {"name": "stimuli.csv", "mimeType": "text/csv", "buffer": data}
        self.page.set_input_files("#file", file)
        self.page.wait_for_selector("#options:visible, #problem:visible")
        return self.page.text_content("#problem")

    def begin(self, participant="p1"):
        self.page.fill("#participant", participant)
        self.page.click("#start")
        self.page.click("#begin")

    def download(self):
        with self.page.expect_download() as download:
            self.page.click("#download")
        return read_csv(download.value.path())


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("the experiment pages need chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def shared_tab(chromium):
    """One tab for all tests, since opening one costs more than most tests do."""
    tab = chromium.new_context(viewport={"width": 1280, "height": 900}, offline=True).new_page()
    tab.on("dialog", lambda dialog: dialog.accept())
    return tab


@pytest.fixture
def tab(shared_tab):
    """Fails a test whose page throws, or asks for anything but a local file."""
    faults = []

    def on_error(error):
        faults.append(error)

    def on_request(request):
        if not request.url.startswith(("file:", "blob:")):
            faults.append(request.url)

    shared_tab.on("pageerror", on_error)
    shared_tab.on("request", on_request)
    yield shared_tab
    shared_tab.remove_listener("pageerror", on_error)
    shared_tab.remove_listener("request", on_request)
    shared_tab.evaluate("localStorage.clear()")
    assert not faults


@pytest.fixture
def dots(tab):
    return Experiment(tab, "dot_task")


@pytest.fixture
def machines(tab):
    return Experiment(tab, "magical_machines")
