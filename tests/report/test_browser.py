import html
import json
import os
import re
import shutil
import subprocess

import pytest

from hybridsel.report.contents import read_report
from hybridsel.report.page import to_html
from tests.report.examples import HOSTILE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--window-size=500,900"),
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
PROBE = """<script id="probe">onload = () => {
    for (const each of document.querySelectorAll("details")) each.open = true;
    document.body.style.width = "360px";
    const all = (query) => [...document.querySelectorAll(query)];
    const texts = (query) => all(query).map((each) => each.textContent);
    const sortBy = (name) => {
        const header = all("th").findLast((each) => each.textContent === name);
        header.firstChild.click();
        const rows = [...header.closest("table").tBodies[0].rows];
        return rows.map((row) => row.cells[header.cellIndex].textContent);
    };
    document.title = JSON.stringify({
        sorted: ["rows kept", "rows kept", "low"].map(sortBy),
        ran: "ran" in window,
        active: all("script:not(#probe), img, [onload], [onerror]").length,
        headings: texts("h2").slice(1),
        labels: texts("svg text"),
        width: document.body.scrollWidth,
    });
}</script>"""


@pytest.fixture(scope="module")
def seen(finished_runs, tmp_path_factory):
    """What the probe finds in the page of a run with hostile names."""
    page = tmp_path_factory.mktemp("browser") / "page.html"
    page.write_text(to_html(read_report(finished_runs("hostile"))) + PROBE, encoding="utf-8")
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={page.parent / 'profile'}", "--dump-dom"]
    output = subprocess.check_output([*command, page.as_uri()], timeout=120)
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", output.decode())[1]))


def test_a_click_sorts_numbers_as_numbers_and_a_second_reverses(seen):
    up, down, signed = seen["sorted"]
    assert up == sorted(up, key=int) != sorted(up)
    assert down == up[::-1]
    values = [float(text.replace("\N{MINUS SIGN}", "-")) for text in signed]
    assert values == sorted(values)


def test_hostile_names_show_as_text_and_run_nothing(seen):
    assert not seen["ran"]
    assert seen["active"] == 1  # the script that sorts
    assert seen["headings"] == HOSTILE[:4]
    assert set(HOSTILE[:4]) <= set(seen["labels"])


def test_the_page_fits_a_phone(seen):
    assert seen["width"] == 360
