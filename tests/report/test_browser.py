"""The page in headless Chromium, driven over its debugging pipe. Only the local file is opened."""

import json
import os
import select
import shutil
import subprocess

import pytest

from twinsim.figures.words import code, escaped

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
MAIN = "document.querySelector('.table')"


class Tab:
    def __init__(self, process):
        self.process, self.events, self.unread, self.session = process, [], b"", {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium hangs"
            data = self.process.stdout.read(1 << 16)
            assert data, "Chromium has quit"
            self.unread += data
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        while not self.run("location.protocol == 'file:' && document.readyState == 'complete'"):
            pass

    def run(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply
        return reply["result"].get("value")

    def column(self, number):
        rows = f"[...{MAIN}.querySelector('tbody').rows]"
        return self.run(f"{rows}.map(row => row.cells[{number}].firstChild.textContent)")


@pytest.fixture(scope="module")
def tab(build, odd_results, odd_text, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    text = {"findings": [escaped(odd_text)], "caption": code(odd_text), "code": {"a.R": odd_text}}
    page = build(folder, odd_results, config={"params": {odd_text: [odd_text]}}, **text)[0]
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM]
    with subprocess.Popen(
        [*command, *FLAGS, f"--user-data-dir={folder / 'profile'}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as process:
        try:
            tab = Tab(process)
            tab.open(page)
            yield tab
        finally:
            process.terminate()


def test_the_page_opens_with_no_error_and_no_request(tab):
    tab.run("document.querySelectorAll('details').forEach(details => details.open = true)")
    urls = [event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")]
    assert [url.rsplit("/")[-1] for url in urls if not url.startswith("data:")] == ["report.html"]
    for kind in ("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
        assert tab.seen(kind) == []
    assert tab.run("document.images[0].naturalWidth") == 40


def test_users_text_stays_text(tab, odd_text):
    assert tab.run("[document.scripts.length, document.images.length]") == [1, 1]
    for selector in ("h1", ".alarm pre", ".answers p", "figcaption code", ".source", "td.code"):
        assert tab.run(f"document.querySelector('{selector}').textContent.trim()") == odd_text


def test_a_table_sorts_filters_and_pages_over_all_its_rows(tab):
    assert tab.column(0)[:3] == ["1", "1", "2"]
    sort = f"{MAIN}.querySelectorAll('th button')[2].click()"
    tab.run(sort)
    assert tab.column(2)[:2] == ["−30.000", "−29.000"]
    tab.run(sort)
    assert tab.column(2)[:2] == ["30.000", "29.000"]
    assert len(tab.column(0)) == 20
    tab.run(f"{MAIN}.querySelector('.paging button').click()")
    assert len(tab.column(0)) == 60

    def enter(selector, value):
        field = f"{MAIN}.querySelector('{selector}')"
        tab.run(f"{field}.value = '{value}'")
        tab.run(f"{field}.dispatchEvent(new Event('input', {{bubbles: true}}))")

    enter("select", "3")
    assert tab.column(2) == ["3.000", "−3.000"]
    enter("input", "SCRIPT")
    assert tab.column(2) == ["−3.000"]
    assert (
        tab.run(f"{MAIN}.querySelector('.status').textContent") == "1 of 1 rows, filtered from 60"
    )


def test_nothing_overflows_a_phone(tab):
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    tab.call("Emulation.setDeviceMetricsOverride", **phone)
    assert tab.run("document.documentElement.scrollWidth") == 360
