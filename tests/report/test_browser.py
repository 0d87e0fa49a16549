import html
import json
import os
import re
import shutil
import subprocess

import pytest

from hybridsel.report.contents import read_report
from hybridsel.report.page import to_html
from tests.report.examples import CONFIGS, HOSTILE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH"),
]
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--no-pdf-header-footer"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
A4 = 680  # pixels between the page's margins
WIDTHS = (1280, 920, 390, A4)
PROBE = """<script>onload = () => {
    const look = ({ contentDocument: page, contentWindow: view }) => {
        const all = (query) => [...page.querySelectorAll(query)];
        const texts = (query) => all(query).map((each) => each.textContent);
        const folded = all("section > details:not([open]) h2").map((each) => each.textContent);
        const link = all("nav a").findLast((each) => each.textContent === "Kept rows");
        link?.addEventListener("click", (event) => event.preventDefault());
        link?.click();
        const opened = all("details[open] figure").map((each) => each.id);
        all("details").forEach((each) => (each.open = true));
        const isPhone = view.innerWidth < 600;  // where a figure scrolls
        const edge = page.body.getBoundingClientRect().right;
        const isCut = (each) =>
            each.getBoundingClientRect().right > edge + 0.5 ||
            each.scrollWidth > each.clientWidth + 1;
        const isBroken = (node) => [...node.data.matchAll(/\\w+/g)].some(({ 0: word, index }) => {
            const range = new Range();
            range.setStart(node, index);
            range.setEnd(node, index + word.length);
            return range.getClientRects().length > 1;
        });
        const blocks = all("[id$=accuracy-by-data-set] table");
        blocks[0].querySelector("th.n button").click();
        const sortBy = (name) => {
            const header = all("th").find((each) => each.textContent === name);
            header.click();
            const rows = [...header.closest("table").tBodies[0].rows];
            return rows.map((row) => row.cells[header.cellIndex].textContent.trim());
        };
        return {
            cut: all(`table, td, pre, .scrolls:not(:has(svg)), ${isPhone ? "figure" : "svg"}`)
                .filter(isCut).map((each) => each.textContent),
            broken: all("td, th button").flatMap((each) => [...each.childNodes])
                .filter((node) => node.data && isBroken(node)).map((node) => node.data),
            folded,
            opened,
            orders: blocks.map(({ tBodies }) => [...tBodies[0].rows])
                .map((rows) => rows.map((row) => row.cells[0].textContent.trim())),
            smallest: Math.min(...all("svg text").map((text) => {
                const { a, b } = text.getScreenCTM();
                return parseFloat(view.getComputedStyle(text).fontSize) * Math.hypot(a, b);
            })),
            unreachable: all("th").filter((each) => !each.querySelector("button")).length,
            overflow: page.documentElement.scrollWidth - view.innerWidth,
            sorted: ["size %", "size %", "vs random rows"].map(sortBy),
            ran: "ran" in view,
            active: all("script, img, [onload], [onerror]").length,
            headings: texts("section h2"),
            linked: all("nav > ol > li > a").map(({ hash }) => page.getElementById(hash.slice(1)))
                .map((section) => section.querySelector("h2").textContent),
            labels: texts("svg text"),
        };
    };
    document.title = JSON.stringify([...document.querySelectorAll("iframe")].map(look));
}</script>"""


def browse(path, *options):
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={path.parent / 'profile'}", *options]
    return subprocess.run([*command, path.as_uri()], capture_output=True, check=True, timeout=120)


@pytest.fixture(scope="module")
def pages(finished_runs):
    hostile = to_html(read_report(finished_runs("hostile"), against="enn"), details=True)
    return {"hostile": hostile, "many": to_html(read_report(finished_runs("many"), against="enn"))}


@pytest.fixture(scope="module")
def seen(pages, tmp_path_factory):
    """What the probe finds in each page at each width. At A4's, the print styles are on."""
    frames = {}
    for name, page in pages.items():
        printed = page.replace("@media screen", "@media speech").replace(
            "@media print", "@media all"
        )
        for width in WIDTHS:
            content = html.escape(printed if width == A4 else page)
            frames[name, width] = f'<iframe width="{width}" srcdoc="{content}"></iframe>'
    path = tmp_path_factory.mktemp("browser") / "page.html"
    path.write_text('<meta charset="utf-8">' + "".join(frames.values()) + PROBE, encoding="utf-8")
    title = re.search("<title>(.*?)</title>", browse(path, "--dump-dom").stdout.decode())[1]
    return dict(zip(frames, json.loads(html.unescape(title)), strict=True))


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", ["hostile", "many"])
def test_nothing_is_cut_off(seen, name, width):
    assert seen[name, width]["cut"] == []
    assert seen[name, width]["overflow"] <= 0
    assert seen[name, width]["broken"] == []


def test_labels_are_readable_on_a_phone(seen):
    assert seen["hostile", 390]["smallest"] >= 11


def test_data_sets_are_folded_and_a_link_opens_one(seen):
    found = seen["hostile", 1280]
    assert found["folded"] == HOSTILE[:4]
    assert sum(name.endswith("kept-rows") for name in found["opened"]) == 1


def test_a_button_sorts_all_blocks_of_a_split_table(seen):
    first, *others = seen["many", 1280]["orders"]
    assert first != CONFIGS["many"]["dataset"]
    assert others
    assert all(order == first for order in others)
    assert seen["many", 1280]["unreachable"] == 0  # by Space and Enter


def test_a_click_sorts_numbers_as_numbers_and_a_second_reverses(seen):
    up, down, signed = seen["many", 1280]["sorted"]
    assert up == sorted(up, key=float) != sorted(up)
    assert down == up[::-1]
    values = [float(text.replace("\N{MINUS SIGN}", "-").strip(" †")) for text in signed if text]
    assert values == sorted(values)
    assert set(signed[len(values) :]) == {""}


def test_the_contents_lead_to_every_section(seen):
    assert seen["many", 1280]["linked"] == seen["many", 1280]["headings"]


def test_hostile_names_show_as_text_and_run_nothing(seen):
    found = seen["hostile", 1280]
    assert not found["ran"]
    assert found["active"] == 1  # the page's own script
    assert set(HOSTILE[:4]) <= set(found["headings"]) & set(found["labels"])


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH")
def test_printing_includes_every_section_figure_and_table(pages, tmp_path):
    page = pages["many"]
    (tmp_path / "page.html").write_text(page + "<style>@page {size: A4}</style>", encoding="utf-8")
    browse(tmp_path / "page.html", f"--print-to-pdf={tmp_path / 'page.pdf'}")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "page.pdf", "-"], text=True)
    expected = [*re.findall(r'<figure id="(.*?)"', page), *re.findall("<h2>(.*?)</h2>", page)]
    printed = "".join(text.split())
    assert [each for each in [*expected, '"seed"'] if each.replace(" ", "") not in printed] == []
