"""The page as a reader meets it: on a screen, on a phone, on paper, and taking things out."""

import base64
import csv
import io
import re
import shutil
import subprocess

import pytest
from bs4 import BeautifulSoup

from twinsim.figures.words import code, escaped

PHONE = {"width": 360, "height": 700}
MEASURES = [f"measure_{letter}" for letter in "abcdefghijklmn"]


@pytest.fixture(scope="module")
def odd_page(build, odd_results, odd_text, tmp_path_factory):
    text = {"findings": [escaped(odd_text)], "caption": code(odd_text), "code": {"a.R": odd_text}}
    config = {"params": {odd_text: [odd_text]}}
    return build(tmp_path_factory.mktemp("page"), odd_results, config=config, **text)[0]


@pytest.fixture(scope="module")
def wide_page(build, results, tmp_path_factory):
    """Each value spells out its place: 1,000 times its column, plus n."""
    rows = [
        {"n": n, "sigma": sigma, "method": method, "measure": measure}
        | {"value": -(1000 * i + n), "note": "a remark" * (i == 1)}
        for n in (5, 15, 50)
        for sigma in range(1, 5)
        for method in ("a", "b")
        for i, measure in enumerate(MEASURES, 1)
    ]
    checks = [
        {
            "n": 5,
            "subject": "f",
            "verdict": "differs",
            "note": "1 and 2. Reproduce with: twinsim replay t",
        }
    ]
    study = results(rows, checks, show=MEASURES, labels={"sigma": r"Noise $\sigma^2$"})
    return build(tmp_path_factory.mktemp("page"), study, caption="Risk against $n$.")[0]


@pytest.fixture
def tab(browser, odd_page):
    return browser.open(odd_page)


@pytest.fixture
def wide(browser, wide_page):
    return browser.open(wide_page)


def unfold(tab):
    tab.run("document.querySelectorAll('details').forEach(details => details.open = true)")


def test_the_page_opens_with_no_error_and_no_request(tab):
    unfold(tab)
    urls = [event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")]
    assert [url.rsplit("/")[-1] for url in urls if not url.startswith("data:")] == ["report.html"]
    for kind in ("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
        assert tab.seen(kind) == []
    assert tab.run("document.images[0].naturalWidth") == 40


def test_users_text_stays_text(tab, odd_text):
    assert tab.run("[document.scripts.length, document.images.length]") == [1, 1]
    for selector in ("h1", ".answers p", "figcaption code", ".source", "td.code"):
        assert tab.on(selector, "it.textContent.trim()") == odd_text
    assert tab.on(".evidence", "it.textContent").endswith(odd_text)
    assert tab.on("img", "it.alt") == odd_text


def test_a_table_sorts_filters_and_pages_over_all_its_rows(tab):
    assert tab.column(0)[:3] == ["1", "1", "2"]
    tab.press(".table", "MSE")
    assert tab.column(2)[:2] == ["−30.000", "−29.000"]
    tab.press(".table", "MSE")
    assert tab.column(2)[:2] == ["30.000", "29.000"]
    assert len(tab.column(0)) == 20
    tab.press(".table", "Show more")
    assert len(tab.column(0)) == 60
    tab.enter(".table select", "3")
    assert tab.column(2) == ["3.000", "−3.000"]
    tab.enter(".table input", "SCRIPT")
    assert tab.column(2) == ["−3.000"]
    assert tab.on(".status", "it.textContent") == "1 of 1 rows, filtered from 60"


def test_blank_cells_in_the_last_column_sort_last(browser, build, results, tmp_path):
    rows = [{"n": n, "exact": exact} for n, exact in enumerate([float("nan"), 2, -1])]
    tab = browser.open(build(tmp_path, results(rows))[0])
    for expected in (["2", "1", "0"], ["1", "2", "0"]):
        tab.press(".table", "Exact MSE")
        assert tab.column(0) == expected


def expected_row(n, sigma, method):
    numbers = [text for i in range(1, 15) for text in (f"-{1000 * i + n}.000", "0.010")]
    return [str(n), str(sigma), method, *numbers, "measure_a: a remark."]


def test_a_table_downloads_whole_as_csv_and_latex(wide, wide_page, tmp_path):
    text = wide.download(".table", "CSV", tmp_path / "trial-performance.csv").decode("utf-8-sig")
    head, *rows = csv.reader(io.StringIO(text))
    assert head[:5] == ["n", "Noise σ^2", "Method", "measure_a", "measure_a MCSE"]
    assert rows == [expected_row(n, s, m) for n in (5, 15, 50) for s in range(1, 5) for m in "ab"]
    latex = wide.download(".table", "LaTeX", tmp_path / "trial-performance.tex")
    assert latex == (wide_page.parent / "trial/tables/performance.tex").read_bytes()


def test_copy_csv_and_latex_take_the_filtered_rows_in_their_order(wide, tmp_path):
    wide.enter(".table select", "15")
    wide.enter(".table input", "sigma>2 method=b")
    wide.press(".table", "Noise σ2")
    wide.press(".table", "Noise σ2")
    expected = [expected_row(15, sigma, "b") for sigma in (4, 3)]
    wide.press(".table", "Copy")
    assert [line.split("\t") for line in wide.paste()[0].splitlines()[1:]] == expected
    text = wide.download(".table", "CSV", tmp_path / "trial-performance.csv").decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text)))[1:] == expected
    latex = wide.download(".table", "LaTeX", tmp_path / "trial-performance.tex").decode()
    keys = re.findall(r"(?m)^(\d+) & (\d) & (\w)", latex)
    assert keys == [("15", "4", "b"), ("15", "3", "b")] * latex.count(r"\caption")
    assert "2 of 24 rows" in latex
    assert latex.startswith("% Filter: n = 15; Noise σ^2 > 2; Method = b\n")


def test_a_few_rows_of_a_long_table_become_a_float_with_only_their_notes(tab, tmp_path):
    tab.enter(".table input", 'n<3 "[b"')
    latex = tab.download(".table", "LaTeX", tmp_path / "trial-performance.tex").decode()
    assert (latex.count(r"\begin{table}"), latex.count("[b &")) == (1, 2)
    assert "cross-check" not in latex


def test_a_printout_names_its_filter(wide):
    wide.enter(".table select", "15")
    wide.enter(".table input", "sigma!=1")
    wide.run("dispatchEvent(new Event('beforeprint'))")
    wide.call("Emulation.setEmulatedMedia", media="print")
    text = wide.on(".table", "it.innerText")
    wide.call("Emulation.setEmulatedMedia", media="")
    assert "Filter: n = 15; Noise σ^2 ≠ 1" in text
    assert "Method: all" not in text


def test_back_restores_the_filters_and_the_order_and_applies_them(wide, odd_page):
    wide.enter(".table select", "50")
    wide.enter(".table input", "method=b")
    wide.press(".table", "Noise σ2")
    wide.press(".table", "Noise σ2")
    wide.on("nav a[href$=tables]", "it.click()")
    wide.settle()
    # This keeps the page out of the browser's memory, so that it is loaded anew.
    wide.run("addEventListener('unload', () => {})")
    wide.leave_and_go_back(odd_page)
    assert [wide.on(f".table {tag}", "it.value") for tag in ("select", "input")] == [
        "50",
        "method=b",
    ]
    assert wide.column(1) == ["4", "3", "2", "1"]
    wide.press(".table", "Copy")
    assert len(wide.paste()[0].splitlines()) == 5


def test_a_table_can_be_filtered_sorted_and_scrolled_with_the_keyboard(wide):
    wide.on(".table select", "it.focus()")
    wide.strike("ArrowDown", "ArrowDown", "Tab", "Tab", "Tab")
    wide.call("Input.insertText", text="method=a")
    wide.strike("Tab", "ArrowRight")
    assert wide.on(".scroll", "it.scrollLeft") > 0
    wide.strike("Tab", "Tab", "Enter", "Enter")
    assert (wide.column(0), wide.column(1)) == (["15"] * 4, ["4", "3", "2", "1"])


@pytest.mark.parametrize("screen", [{}, PHONE])
def test_an_enlarged_figure_is_whole_and_the_keys_move_only_the_figure(browser, wide_page, screen):
    tab = browser.open(wide_page, **screen)
    tab.on("figure button", "it.focus()")
    place = tab.run("scrollY")
    tab.strike("Enter", "ArrowDown", "End")
    gaps = "(box => [box.top, box.left, innerHeight - box.bottom, innerWidth - box.right])"
    assert min(tab.on("dialog img", f"{gaps}(it.getBoundingClientRect())")) >= 0
    assert tab.on("dialog img", "getComputedStyle(it).objectFit") == "contain"
    tab.strike("Enter", "ArrowRight")
    assert tab.on("dialog img", "it.clientWidth") > 2 * 360
    assert tab.on("dialog", "it.scrollLeft") > 0
    tab.strike("End", "ArrowDown", "Escape")
    assert tab.run("[scrollY, document.activeElement.textContent]") == [place, "Enlarge"]
    assert tab.run("document.querySelector('dialog')") is None


def test_a_spreadsheet_will_not_run_a_users_text(tab, odd_text, tmp_path):
    text = tab.download(".table", "CSV", tmp_path / "trial-performance.csv").decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text)))[1][:4] == ["1", f"'{odd_text}", "-1.000", "0.010"]


def test_a_table_pastes_whole_with_one_thing_in_each_cell(wide):
    wide.press(".table", "Copy")
    text, html = wide.paste()
    lines = [line.split("\t") for line in text.splitlines()]
    assert len(lines) == 25
    assert lines[-1] == expected_row(50, 4, "b")
    document = BeautifulSoup(html, "html.parser")
    cells = [[cell.text for cell in row] for row in document("tr")]
    assert cells == [lines[0], *([*line[:-1], "[1]"] for line in lines[1:])]
    assert [note.text for note in document("p")] == ["[1] measure_a: a remark."]


def test_rows_selected_by_hand_paste_as_cleanly(wide):
    wide.on(
        ".table tbody", "getSelection().setBaseAndExtent(it.rows[0], 0, it.rows[1].lastChild, 1)"
    )
    wide.key("copy")
    lines = [line.split("\t") for line in wide.paste()[0].splitlines()]
    assert lines[1:] == [expected_row(5, 1, "a"), expected_row(5, 1, "b")]


def test_a_command_can_be_copied(wide):
    wide.press("#disagreements", "Copy")
    assert wide.paste()[0] == "twinsim replay t"


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_a_figure_downloads_as_the_file_that_was_drawn(wide, wide_page, tmp_path, kind):
    saved = wide.download("figure", kind.upper(), tmp_path / f"trial-plot.{kind}")
    assert saved == (wide_page.parent / f"trial/figures/plot.{kind}").read_bytes()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")
def test_every_column_is_printed_on_a4_at_a_size_that_can_be_read(wide):
    pdf = base64.b64decode(wide.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"])
    boxes = subprocess.run(["pdftotext", "-bbox", "-", "-"], input=pdf, capture_output=True).stdout
    words = BeautifulSoup(boxes, "html.parser")("word")
    values = [word for word in words if re.fullmatch(r"−\d+\.000", word.text)]
    texts = [word.text for word in values]
    # The findings quote a few of the values too.
    assert all(texts.count(f"−{1000 * i + n}.000") >= 8 for i in range(1, 15) for n in (5, 15, 50))
    assert max(float(word["xmax"]) for word in values) < 595 - 44
    assert min(float(word["ymax"]) - float(word["ymin"]) for word in values) > 7
    assert wide.run("document.querySelectorAll('.paper').length") == 0


def test_nothing_overflows_a_phone(browser, odd_page, wide_page):
    for page in (odd_page, wide_page):
        unfold(tab := browser.open(page, **PHONE))
        assert tab.run("document.documentElement.scrollWidth") == 360


def test_a_phone_has_a_menu_and_enlarges_figures(browser, wide_page):
    tab = browser.open(wide_page, **PHONE)
    assert not tab.on("nav", "it.checkVisibility()")
    tab.press("body", "Contents")
    assert tab.on("nav", "it.checkVisibility()")
    tab.on("nav a[href$=figures]", "it.click()")
    assert not tab.on("nav", "it.checkVisibility()")
    assert tab.on("figure", "it.getBoundingClientRect().top") < 700
    tab.on("figure img", "it.click()")
    tab.on("dialog img", "it.click()")
    assert tab.on("dialog img", "it.clientWidth") > 2 * 360


def test_the_names_of_rows_stay_in_sight_as_a_table_scrolls(browser, wide_page):
    tab = browser.open(wide_page, **PHONE)
    tab.on(".scroll", "(it.scrollIntoView(), it.scrollLeft = 10000)")
    on_top = """[...it.cells].filter(cell => {
        const box = cell.getBoundingClientRect();
        return document.elementFromPoint(box.x + 3, box.y + 3) == cell
    }).map(cell => cell.firstChild.textContent)"""
    seen = tab.on(".table tbody tr", on_top)
    assert (seen[:3], seen[-1]) == (["5", "1", "a"], "−14005.000")


def test_the_verdict_and_the_first_finding_are_on_the_first_screen(
    browser, build, results, tmp_path
):
    study = results([{}, {"method": "b", "value": 2}], [{}], aim="A long aim. " * 500)
    tab = browser.open(build(tmp_path, study)[0], **PHONE)
    assert tab.on(".verdict", "it.textContent").startswith("Python and R agree")
    assert "a is lowest" in tab.on(".brief", "it.textContent")
    assert tab.on(".brief", "it.getBoundingClientRect().bottom") < 700


def test_names_stay_on_one_line_where_a_scrolling_table_has_room(browser, build, results, tmp_path):
    rows = [{"measure": measure, "value": 1000} for measure in MEASURES]
    study = results(rows, show=MEASURES, labels={"a": "Ordinary least squares"})
    tab = browser.open(build(tmp_path, study)[0])
    assert tab.on(".scroll", "it.scrollWidth > it.clientWidth")
    assert tab.on(".table td", "it.clientHeight") < 35


def test_on_a_phone_each_verdict_is_a_list_that_names_its_parts(browser, build, results, tmp_path):
    tab = browser.open(build(tmp_path, results([{}], [{}]))[0], **PHONE)
    names = tab.on("[data-file$=crosscheck] tbody tr", "[...it.cells].map(c => c.dataset.name)")
    assert names[:4] == ["Check", "Subject", "Verdict", "Compared"]


def test_long_names_leave_room_for_numbers_on_paper(browser, build, long_names, tmp_path):
    tab = browser.open(build(tmp_path, long_names)[0])
    tab.run("dispatchEvent(new Event('beforeprint'))")
    assert tab.on(".table", "it.querySelectorAll('.paper table').length") <= 3
    assert tab.on(".table", "it.querySelectorAll('.squeezed').length") == 0
