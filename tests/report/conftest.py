import itertools
import json
import os
import select
import shutil
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from twinsim.report import Chapter, write_report
from twinsim.results.schema import About, Results

SUMMARY = {
    **{"language": "python", "method": "a", "target": "", "measure": "mse", "value": 1.0},
    **{"mcse": 0.01, "exact": np.nan, "reps": 10_000, "undefined": 0, "failed": 0, "warned": 0},
    "note": "",
}
CROSSCHECK = {
    **{"check": "same_draws", "subject": "a", "verdict": "matches", "compared": 100},
    **{"max_rel_diff": 1e-16, "note": ""},
}
MESSAGES = {
    "language": "r",
    "method": "a",
    "problem": "failed",
    "message": "",
    "occurrences": 1,
    "replay": "",
}
MANIFEST = {"format": 1, "twinsim": "1", "seed": 7, "config": {}, "code": {}, "versions": {}}


def _results(summary, crosscheck=(), messages=(), replicates=None, **about):
    """Results from rows that give only what differs from the defaults; other keys are the grid."""
    grid = [name for name in summary[0] if name not in [*SUMMARY, *about.get("tuning", ())]]

    def frame(rows, defaults):
        columns = [*grid, *about.get("tuning", ()), *defaults]
        return pd.DataFrame([defaults | row for row in rows], columns=columns)

    tables = {
        "summary": frame(summary, SUMMARY),
        "crosscheck": frame(crosscheck, CROSSCHECK),
        "messages": frame(messages, MESSAGES),
        "replicates": pd.DataFrame(replicates),
    }
    return Results(About(**{"name": "trial", "grid": grid, "reference": "a"} | about), tables.get)


@pytest.fixture(scope="session")
def results():
    return _results


@pytest.fixture(scope="session")
def build():
    def write(folder, results, caption="", **chapter):
        figures = folder / results.about.name / "figures"
        figures.mkdir(parents=True)
        # More colours than a palette holds.
        pixels = np.random.default_rng(1).integers(0, 256, (30, 40, 3), np.uint8)
        Image.fromarray(pixels).save(figures / "plot.png")
        Image.fromarray(pixels).save(figures / "plot.pdf", creationDate=None, modDate=None)
        chapters = [Chapter(results, [{"name": "plot", "caption": caption}], **chapter)]
        return write_report(folder, chapters, MANIFEST)

    return write


@pytest.fixture(scope="session")
def odd_text():
    return "=<script>alert(1)</script> $a$ 5% a_b \"q\" 'r' θΩ é & # {x} ~^\\ | `c` -- [z]"


@pytest.fixture(scope="session")
def odd_results(odd_text):
    """A study with that text wherever a user can put text."""
    where = {f"{odd_text}!": odd_text}
    return _results(
        [
            where | {"n": n, "method": method, "target": odd_text, "value": n * size, "failed": 1}
            for n in range(1, 31)
            for method, size in ((odd_text, -1), ("[b", 1))
        ],
        [where | {"subject": odd_text, "verdict": "differs", "note": odd_text}],
        [where | {"method": odd_text, "message": odd_text, "replay": odd_text}],
        title=odd_text,
        aim=r"<script>alert(2)</script> $\text{<script>alert(3)</script>}$ ![](missing.png)",
    )


@pytest.fixture(scope="session")
def long_names():
    """Five measures, under four grid columns and a method whose names are long and unlabelled."""
    grid = {
        "sample_size": [10, 30],
        "contamination_share": [0, 0.05],
        "error_distribution": ["standard_normal", "student_t_with_3_df"],
        "true_location": [0, 0.5],
    }
    method, measures = "sample_median_with_asymptotic_standard_error", list("vwxyz")
    rows = [
        dict(zip(grid, values, strict=True)) | {"method": method, "measure": measure}
        for values in itertools.product(*grid.values())
        for measure in measures
    ]
    return _results(rows, show=measures)


CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
    "--disable-smooth-scrolling",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "ArrowRight": 39, "ArrowDown": 40}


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

    def open(self, path, width=1280, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        # Opening the page that is already open would count as a reload, and keep its filters.
        self._load("Page.navigate", url="about:blank")
        return self._load("Page.navigate", url=path.as_uri())

    def leave_and_go_back(self, other):
        self._load("Page.navigate", url=other.as_uri())
        history = self.call("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] - 1]
        self._load("Page.navigateToHistoryEntry", entryId=entry["id"])
        self.settle()

    def _load(self, method, **params):
        self.run("window.stale = true; addEventListener('pagehide', () => window.stale = false)")
        self.call(method, **params)
        while not self.run("!window.stale && document.readyState == 'complete'"):
            pass
        return self

    def settle(self):
        """Wait until the page has been drawn, and any scrolling has ended."""
        self.run("new Promise(done => setTimeout(() => requestAnimationFrame(done), 50))")

    def run(self, script):
        options = {"returnByValue": True, "awaitPromise": True, "userGesture": True}
        reply = self.call("Runtime.evaluate", expression=script, **options)
        assert "exceptionDetails" not in reply
        return reply["result"].get("value")

    def on(self, selector, script):
        """Run a script in which `it` is the first element that the selector finds."""
        return self.run(f"(it => {script})(document.querySelector({json.dumps(selector)}))")

    def press(self, selector, text):
        self.on(
            selector,
            f"[...it.querySelectorAll('button')].find(b => b.textContent == '{text}').click()",
        )

    def enter(self, selector, value):
        event = "new Event('input', {bubbles: true})"
        self.on(selector, f"(it.value = {json.dumps(value)}, it.dispatchEvent({event}))")

    def column(self, number):
        return self.on(".table tbody", f"[...it.rows].map(row => textOf(row, {number}))")

    def download(self, selector, text, path):
        """The bytes of the file that a button saves, which must have the name of `path`."""
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(path.parent))
        self.press(selector, text)
        deadline = time.monotonic() + 60
        while not (path.exists() and path.stat().st_size):
            assert time.monotonic() < deadline, f"{path.name} was not saved"
            time.sleep(0.02)
        return path.read_bytes()

    def key(self, command):
        self.call("Input.dispatchKeyEvent", type="keyDown", commands=[command])

    def strike(self, *keys):
        """Press keys as a reader does, so that the browser's own handling applies."""
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            text = {"text": "\r"} if key == "Enter" else {}
            self.call("Input.dispatchKeyEvent", type="keyDown", **event, **text)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
        self.settle()

    def paste(self):
        """What another program would get from the clipboard, as text and as HTML."""
        self.run("""
            window.field = document.body.appendChild(document.createElement('textarea'));
            field.onpaste = ({ clipboardData }) =>
              (window.pasted = ['text/plain', 'text/html'].map(t => clipboardData.getData(t)));
            field.focus()""")
        self.key("paste")
        return self.run("field.remove(), pasted")


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """Headless Chromium, driven over its debugging pipe. Only local files are opened."""
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM]
    with subprocess.Popen(
        [*command, *FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()
