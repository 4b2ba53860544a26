import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import inputs
from qiskit_tdesign import analyze
from qiskit_tdesign.results.page import Page, Panel, Table, Tile, render
from qiskit_tdesign.results.report.page import render_page

MARKUP = "</title></style><script>alert(1)</script><img src=x onerror='a'>&amp;{{ 7 * 7 }}"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def report():
    rng = np.random.default_rng(0)
    metadata = {"backend": MARKUP, MARKUP: {"a": [MARKUP]}, "job_ids": ["j1", "j\x1b2"], "seed": 0}
    return analyze(inputs.measure(rng, inputs.product_states(rng, 4, 1500), 200, metadata=metadata))


@pytest.fixture(scope="module")
def page(report):
    return Parsed(render_page(report))


def test_the_page_holds_the_answer_the_method_and_the_provenance(report, page):
    for words in ("Not Haar", report.advice, "1 of 4", "Method", r"j1, j\x1b2", "Seed0", "numpy"):
        assert words in page.text


def test_the_page_is_self_contained(page):
    assert all(link.startswith("data:") for link in page.links)
    images = [link.partition("base64,")[2] for link in page.links if "svg" in link[:30]]
    roots = [ElementTree.fromstring(base64.b64decode(image)).tag for image in images]
    assert roots == ["{http://www.w3.org/2000/svg}svg"] * 5


def test_markup_in_names_stays_text(report, page):
    card = Parsed(report._repr_html_())
    assert (page.text.count(MARKUP), card.text.count(MARKUP)) == (5, 1)
    assert "script" not in page.tags | card.tags


def test_any_page_escapes_all_of_its_text():
    parts = {
        "advice": MARKUP,
        "tiles": [Tile(MARKUP, MARKUP, MARKUP, 0.5)],
        "rows": [(MARKUP, MARKUP)],
        "notes": [MARKUP],
        "panels": [Panel(lambda figure: figure.suptitle("<script>"), MARKUP)],
        "tables": [Table(MARKUP, [MARKUP], [[MARKUP]])],
    }
    page = Parsed(render(Page(None, MARKUP, MARKUP, MARKUP, **parts)))
    assert ("script" in page.tags, page.text.count(MARKUP)) == (False, 16)
