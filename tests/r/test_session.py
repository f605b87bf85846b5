import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from twinsim.bundled import ROOT
from twinsim.errors import CodeError, InputError
from twinsim.r.environment import RSpec
from twinsim.r.session import RCrash, RSession


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def test_load_lists_the_files_own_functions(session, tmp_path):
    write(tmp_path / "my study" / "lib.R", "\ufeffhelper <- function(...) 1\r\n")
    main = "\ufeffrm(list = ls())\r\nsource('lib.R')\r\nk <- 1\r\nf <- function(n, sd = 1) n\r\n"
    found = session.load(write(tmp_path / "my study" / "main.R", main))
    assert found == {"f": {"n": False, "sd": True}, "helper": {"...": False}}
    assert session.load(write(tmp_path / "empty.R", "")) == {}


def test_files_do_not_see_each_other_or_the_bridge(session, in_r, tmp_path):
    session.load(write(tmp_path / "other.R", "secret <- 1; hidden <- function() 1"))
    assert not in_r("exists('secret') || exists('hidden') || exists('load_script')")


def test_masking_base_names_does_not_break_the_bridge(session, tmp_path):
    code = "c <- list <- lapply <- paste <- serialize <- function(...) 0; f <- function() 7"
    session.load(path := write(tmp_path / "a.R", code))
    assert session.call("call_script", path, "f") == 7


def test_s3_methods_are_found_from_base_functions(session, tmp_path):
    code = """
    summary.mine <- function(object, ...) 42
    f <- function() sapply(list(structure(1, class = "mine")), summary)
    """
    session.load(path := write(tmp_path / "a.R", code))
    assert session.call("call_script", path, "f") == 42


def test_no_two_bridge_files_define_one_name():
    texts = [file.read_text() for file in (ROOT / "rsrc" / "bridge").glob("*.R")]
    names = Counter(name for text in texts for name in re.findall(r"^([\w.]+) <-", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []


def test_an_error_shows_the_users_calls_and_none_of_ours(session, tmp_path):
    code = "inner <- function(x) {\n  log(x)\n}\nf <- function() {\n  inner('a')\n}"
    session.load(path := write(tmp_path / "a.R", code))
    with pytest.raises(CodeError) as caught:
        session.call("call_script", path, "f")
    assert str(caught.value).splitlines() == [
        "Error in log(x): non-numeric argument to mathematical function",
        "R calls, the innermost last:",
        "  f()",
        '  a.R, line 5: inner("a")',
    ]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x <- 1\nx +* 2", "a.R:2:4: unexpected '*'"),
        ("x <- 1\n\nnothing(x)", "a.R, line 3: nothing(x)"),
        ("f <- function() f(); f()", "infinite recursion"),
        ("stop(simpleCondition('odd'))", "odd"),
    ],
)
def test_errors_in_loading(session, tmp_path, code, message):
    with pytest.raises(CodeError, match=re.escape(message)):
        session.load(write(tmp_path / "a.R", code))


def test_only_code_must_be_utf8_and_not_comments(session, tmp_path):
    (path := tmp_path / "a.R").write_bytes(b"f <- function() 1 # caf\xe9\n")
    assert list(session.load(path)) == ["f"]
    path.write_bytes(b"1\n'caf\xe9'\n")
    with pytest.raises(InputError, match="line 2: not UTF-8"):
        session.load(path)


def test_warnings_come_with_their_call(session, in_r):
    assert in_r("sqrt(-1); 1") == 1
    assert session.warnings == ["Warning in sqrt(-1): NaNs produced"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("cat('so long'); quit()", r"quit \(status 0\).*so long.*f\(\)"),
        ("tools::pskill(Sys.getpid(), 11)", "crashed"),
        ("system('sleep 600', wait = FALSE); tools::pskill(Sys.getpid(), 9)", "crashed"),
        ("cat('looping'); repeat {}", "time limit of 1 s.*looping"),
    ],
)
def test_the_next_call_after_a_crash_works(tmp_path, code, message):
    path = write(tmp_path / "a.R", f"f <- function() {{ {code} }}; g <- function() 5")
    with RSession() as session:
        session.load(path)
        with pytest.raises(RCrash, match=f"(?s){message}"):
            session.call("call_script", path, "f", timeout=1 if "repeat" in code else None)
        assert session.call("call_script", path, "g") == 5


def test_standard_streams_do_not_disturb_the_protocol(in_r):
    code = "system('echo noise; cat'); print(1:1e4); length(readLines(file('stdin')))"
    assert in_r(code) == 0


def test_plots_write_no_file(in_r, tmp_path):
    in_r("plot(1:3)")
    assert [file.name for file in tmp_path.iterdir()] == ["code.R"]


def test_the_users_r_settings_and_locale_do_not_leak_in(tmp_path, monkeypatch):
    write(tmp_path / ".Rprofile", "leaked <- TRUE")
    write(tmp_path / ".Renviron", "LEAKED=yes")
    monkeypatch.chdir(tmp_path)
    for name in ("R_LIBS_USER", "R_LIBS", "R_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    code = """θ <- function() list(exists("leaked"), Sys.getenv("LEAKED"), length(.libPaths()),
      interactive(), nchar("θ"), Sys.getenv("OPENBLAS_NUM_THREADS"), is(1, "numeric"))"""
    with RSession() as session:
        session.load(path := write(tmp_path / "a.R", code))
        assert session.call("call_script", path, "θ") == [False, "", 1, False, 1, "1", True]


@pytest.fixture
def read(session, monkeypatch):
    found = []

    def hear(kind, path):
        if kind == "file":
            found.append(path)

    monkeypatch.setattr(session, "on_read", [hear])
    return found


def test_files_that_r_reads_are_announced(session, tmp_path, read):
    write(tmp_path / "lib.R", "k <- 1")
    write(tmp_path / "data.csv", "x\n1\n")
    code = """
    source("lib.R"); library(splines); saveRDS(1, "a.rds"); save(k, file = "b.RData")
    writeLines("only written", "log.txt")
    f <- function() {
      writeLines("x", scratch <- tempfile()); readLines(scratch)
      load("b.RData"); read.csv("data.csv")$x + readRDS("a.rds")
    }"""
    session.load(path := write(tmp_path / "a.R", code))
    assert session.call("call_script", path, "f") == 2
    names = ("a.R", "lib.R", "data.csv", "a.rds", "b.RData")
    folder = tmp_path.resolve()  # R may look it up too.
    assert set(read) - {str(folder)} == {str(folder / name) for name in names}


def test_a_file_that_a_compiled_reader_opens_is_announced(tmp_path):
    read = []
    data = write(tmp_path / "data.csv", "x\n1\n")
    with RSession(RSpec(("data.table",))) as session:
        session.on_read.append(lambda kind, path: read.append(path))
        session.load(write(tmp_path / "a.R", 'table <- data.table::fread("data.csv")'))
    assert str(data.resolve()) in read


def eventually(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return not state.strip() or state.startswith("Z")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_worker_ends_with_its_parent(tmp_path, how):
    code = "cat(Sys.getpid(), tempdir(), file = 'x'); file.rename('x', 'started'); repeat {}"
    program = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from twinsim.r.session import RSession; RSession().load(sys.argv[1])"
    )
    command = [sys.executable, "-c", program, write(tmp_path / "a.R", code)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as parent:
        started = eventually((tmp_path / "started").exists)
        os.kill(parent.pid, how)
    assert started
    pid, scratch = (tmp_path / "started").read_text().split()
    assert eventually(lambda: is_gone(pid))
    assert not Path(scratch).exists()
