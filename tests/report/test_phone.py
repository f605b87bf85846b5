"""On a phone, no text leaves its cell, however long a study's names are."""

import itertools

import pytest

# This finds the text that reaches out of its cell, or out of the page if it is in no table.
SPILLED = """(() => {
  const spilled = [];
  const walker = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const [text, range] = [walker.currentNode, new Range()];
    if (!text.data.trim() || text.parentNode.closest('pre, option')) continue;
    const room = (text.parentNode.closest('td, th') ?? document.body).getBoundingClientRect();
    range.selectNode(text);
    const isOut = (line) => line.left < room.left - 1 || line.right > room.right + 1;
    if ([...range.getClientRects()].some(isOut)) spilled.push(text.data);
  }
  for (const cell of document.querySelectorAll('td, th')) {
    if (cell.scrollWidth > cell.clientWidth + 1) spilled.push(cell.outerHTML);
  }
  return spilled;
})()"""
# This gives, for each number in the first row, how many of its two ends can be seen.
ENDS_IN_SIGHT = """[...it.querySelectorAll('tr:first-child td:not(.key)')].map(cell => {
  const range = new Range();
  range.selectNode(cell.firstChild);
  const { left, right, top, bottom } = range.getBoundingClientRect();
  const isSeen = (x) => cell.contains(document.elementFromPoint(x, (top + bottom) / 2));
  return [left + 1, right - 1].map(isSeen);
})"""


def name(start, length):
    return start.ljust(length, "m")


@pytest.fixture(scope="module", params=[(0, 20), (0, 30), (1, 30), (3, 30)], ids=str)
def page(request, build, results, tmp_path_factory):
    """So many grid columns, and names of so many letters with no place to break."""
    columns, length = request.param
    grid = {name(f"G{i}", length): [1, name("value", length) if i else 2] for i in range(columns)}
    methods = [name("Wald", length), name("Score", length)]
    measures = ["a", name("Measure", length), "c", "d"]
    rows = [
        dict(zip(grid, values, strict=True))
        | {"method": method, "measure": measure, "value": -0.1234, "mcse": 0.0012}
        for values in itertools.product(*grid.values())
        for method in methods
        for measure in measures
    ]
    checks = [{"subject": methods[0], "verdict": "differs", "note": name("why", 60)}]
    messages = [{"method": methods[1], "message": name("text", 60)} | dict.fromkeys(grid, 1)]
    study = results(rows, checks, messages, show=measures, title=name("Title", length))
    return build(tmp_path_factory.mktemp("page"), study)[0]


@pytest.mark.parametrize("width", [320, 390])
def test_no_text_leaves_its_cell_and_no_sign_is_hidden(browser, page, width):
    tab = browser.open(page, width, 700)
    tab.run("document.querySelectorAll('details').forEach(details => details.open = true)")
    tab.settle()
    assert tab.run(SPILLED) == []
    assert tab.run("document.documentElement.scrollWidth") == width

    tab.on(".scroll tbody tr", "it.scrollIntoView({block: 'center'})")
    read_whole = set()
    for position in range(0, 600, 17):
        tab.on(".scroll", f"it.scrollTo({position}, 0)")
        ends = tab.on(".scroll", ENDS_IN_SIGHT)
        assert [False, True] not in ends  # The digits would show without their minus sign.
        read_whole |= {column for column, seen in enumerate(ends) if all(seen)}
    assert read_whole == {0, 1, 2, 3}
