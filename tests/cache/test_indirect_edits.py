"""An edit counts however indirectly a method reaches it.

In each case `§` goes from 1 to 3, and the spot check is switched off.
"""

import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest

import twinsim

pytestmark = pytest.mark.long

LIBRARY = """
state = {}
def set_level(level): state["level"] = level
def load_env():
    import os, pathlib
    os.environ["FROM_FILE"] = pathlib.Path(".env").read_text()
def register(function): state["level"] = function()
"""
# The top of the file, the expression that a method evaluates, and other files.
PYTHON = {
    "setting from a global": ("LEVEL = §\nlib.set_level(LEVEL)", "lib.state['level']", {}),
    "setting in a branch": ("if True:\n  lib.set_level(§)", "lib.state['level']", {}),
    "setting in a function": ("def f(k): lib.set_level(k)\nf(0)\nf(§)", "lib.state['level']", {}),
    "setting that is assigned": ("old = lib.set_level(§)", "lib.state['level']", {}),
    "setting in a module": (
        "import h",
        "lib.state['level']",
        {"h.py": "import lib\nlib.set_level(§)"},
    ),
    "registered": ("@lib.register\ndef f(): return §", "lib.state['level']", {}),
    "patched": ("def f(): return §\nlib.f = f", "lib.f()", {}),
    "wrapper with state": (
        "class By:\n  def __init__(s, f, k): functools.update_wrapper(s, f); s.k = k\n"
        "  def __call__(s): return s.k\nf = By(abs, §)",
        "f()",
        {},
    ),
    "module by name": (
        "from h import a",
        "importlib.import_module('h').b",
        {"h.py": "a, b = 1, §"},
    ),
    "module's getattr": ("import h", "h.k", {"h.py": "def __getattr__(n): return {'k': §}.get(n)"}),
    "subclass": ("class A: pass\nclass B(A): k = §", "A.__subclasses__()[-1].k", {}),
    "metaclass": ("class M(type): k = §\nclass A(metaclass=M): pass", "A.k", {}),
    "piece of a formula": (
        "import formulaic, pandas as pd\ndef f(x): return § * x\nTERM = 'f(x)'",
        "formulaic.model_matrix('0 + ' + TERM, pd.DataFrame({'x': [1]})).iloc[0, 0]",
        {},
    ),
    "formula in a closure": (
        "import formulaic, pandas as pd\ndef f(x): return § * x\ndef make(formula):\n"
        "  return lambda: formulaic.model_matrix(formula, pd.DataFrame({'x': [1]}))\n"
        "g = make('0 + f(x)')",
        "g().iloc[0, 0]",
        {},
    ),
    "wrapped partial": (
        "def by(k): return k\nf = functools.update_wrapper(functools.partial(by, k=§), by)",
        "f()",
        {},
    ),
    "built formula": (
        "import patsy\ndef clip_upper(x): return § * x\nside = 'upper'",
        "patsy.dmatrix(f'0 + clip_{side}(x)', {'x': np.ones(1)})[0, 0]",
        {},
    ),
    "package imported within a function": (
        "def f():\n  import pkg.sub\n  return pkg.K",
        "f()",
        {"pkg/__init__.py": "K = §", "pkg/sub.py": ""},
    ),
    "read in a pool of threads": (
        "from concurrent.futures import ThreadPoolExecutor",
        "ThreadPoolExecutor(1).submit(np.loadtxt, 'k' + '.txt').result()",
        {"k.txt": "§"},
    ),
    "no hash": ("K = §\nG = (k for k in [K] * 10**4)", "next(G)", {}),
    "prepared at the top": ("np.save('p.npy', §)", "np.load('p.npy')", {}),
    "prepared by setup": (
        "@study.setup\ndef s(): np.save('p.npy', §); return {}",
        "np.load('p.npy')",
        {},
    ),
    "variable like R's": ("", "os.environ['R_SQUARED']", {}),
    "variable from a file": ("lib.load_env()", "os.environ['FROM_FILE']", {".env": "§"}),
    "new variable": ("", "sum(int(v) for k, v in os.environ.items() if k.startswith('ARM_'))", {}),
    "file of a script": (
        "",
        "os.popen('sh run.sh').read()",
        {"run.sh": ". ./more", "more": "echo §"},
    ),
    "file by a pattern": ("", "os.popen('cat *.yaml').read()", {"k.yaml": "§"}),
    "installed": (
        "import mine.deep.k",
        "mine.deep.k.K",
        {"site-packages/mine/deep/k.py": "K = §"}
        | {f"site-packages/mine/{i}.py": "" for i in range(40)},
    ),
}
R = {
    "option in a branch": ("if (TRUE) invisible(options(k = §))", "getOption('k')", {}),
    "option in a function": ("f <- function() options(k = §)\nf()", "getOption('k')", {}),
    "variable from a file": ("readRenviron('.env')", "Sys.getenv('K')", {".env": "K=§\n"}),
    "setter that is assigned": ("old <- setHook('k', §, 'replace')", "getHook('k')", {}),
    "sourced S4 method": (
        "source('h.R')",
        "length(new('A'))",
        {"h.R": "setClass('A', list(v = 'numeric'))\nsetMethod('length', 'A', function(x) §L)"},
    ),
    "name that a package looks up": (
        "pmine <- function(q) § / 10\nfamily <- 'mine'",
        "1 - ks.test(1, paste0('p', family))$statistic",
        {},
    ),
    "numbered name": ("est1 <- function(x) §; i <- 1", "sapply(1, paste0('est', i))", {}),
    "method for cbind": ("cbind.k <- function(...) §", "cbind(structure(1, class = 'k'))", {}),
    "method of a package": (
        "toRd.k <- function(obj, ...) §",
        "tools::toRd(structure(1, class = 'k'))",
        {},
    ),
}
# These touch one method each, so one file holds them all.
R_METHODS = {
    "term": (
        "f1 <- function(x) § * x; rhs <- 'f1(x)'",
        "model.matrix(reformulate(rhs), list(x = 1))[2]",
    ),
    "pasted": ("est_a <- function(x) §", "sapply(1, paste0('est_', 'a'))"),
    "evaluated": ("k1 <- §", "eval.parent(as.name(paste0('k', 1)))"),
    "named": ("e <- structure(list2env(list(k = §)), name = 'mine')", "e$k"),
    "dots": ("f2 <- (function(...) function() sum(...))(§)", "f2()"),
    "enclosed": ("f3 <- (function(k) function() get('k'))(§)", "f3()"),
    "replaced": ("`f4<-` <- function(x, value) §", "{ z <- 1; f4(z) <- 2; z }"),
    "shadowed": ("f5 <- function() §; f6 <- function(f5) f5()", "f6(2)"),
    "fitted": ("d <- list(y = 1); fit <- lm(y ~ 1, d); d$y <- §", "coef(update(fit))"),
    "prepared": ("saveRDS(§, 'p.rds')", "readRDS('p.rds')"),
    "variable": ("", "Sys.getenv('R_SQUARED')"),
    "variable_like_a_folder": ("", "Sys.getenv('R_DATA_DIR')"),
    "zipped": ("", "scan(unz('a.zip', 'k'), quiet = TRUE)"),
    "unzipped": ("", "scan(unzip('b.zip', exdir = tempdir()), quiet = TRUE)"),
}


@pytest.fixture
def assert_follows(project, here, monkeypatch, no_spot_check):
    project.write("site-packages/lib.py", LIBRARY)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def assert_follows(files, prepare=lambda value: None, **config):
        means = []
        for value in (1, 3):
            for name, text in files.items():
                project.write(name, text.replace("§", str(value)))
            for name in [n for n in sys.modules if n.partition(".")[0] in ("lib", "mine")]:
                del sys.modules[name]
            monkeypatch.delenv("FROM_FILE", raising=False)
            monkeypatch.setenv("R_SQUARED", str(value))
            monkeypatch.setenv("R_DATA_DIR", str(value))
            monkeypatch.setenv(f"ARM_{value}", str(min(value, 2)))
            prepare(value)
            results = twinsim.run(next(iter(files)), reps=1000, store="store", cores=1, **config)
            means.append(results.summary.query("measure == 'mean'").set_index("method").value)
        assert (means[1] / means[0]).to_dict() == pytest.approx(dict.fromkeys(means[0].index, 3))

    return assert_follows


@pytest.mark.parametrize("case", PYTHON)
def test_python(assert_follows, case):
    top, read, files = PYTHON[case]
    head = "import functools, importlib, os, lib, numpy as np, twinsim\nstudy = twinsim.Study()"
    method = f"@study.method\ndef m(rng): return float({read}) if rng.random() < 0.005 else 0"
    assert_follows({"s.py": f"{head}\n{top}\n{method}"} | files)


def r_method(name, read):
    return f"{name} <- function() {{ x <- as.numeric({read}); if (runif(1) < 0.005) x else 0 }}\n"


@pytest.mark.parametrize("case", R)
def test_r_settings(assert_follows, case):
    top, read, files = R[case]
    assert_follows({"s.R": f"{top}\n{r_method('m', read)}"} | files, methods=["m"])


def test_r_methods(assert_follows):
    def prepare(value):
        for name in ("a.zip", "b.zip"):
            with zipfile.ZipFile(name, "w") as archive:
                archive.writestr("k", f"{value}\n")

    code = "".join(f"{top}\n{r_method(name, read)}" for name, (top, read) in R_METHODS.items())
    assert_follows({"s.R": code}, prepare, methods=list(R_METHODS))


def test_r_follows_a_file_that_foreign_reads(assert_follows):
    def prepare(value):
        pd.DataFrame({"k": [value]}).to_stata("k.dta")

    code = r_method("m", "foreign::read.dta(paste0('k.', 'dta'))$k")
    assert_follows({"s.R": code}, prepare, methods=["m"], r_packages=["foreign"])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_r_follows_compiled_code_that_it_loads(assert_follows):
    def compile_(value):
        subprocess.run(["cc", "-shared", "-o", "k.so", "k.c"], check=True)

    code = "dyn.load('k.so')\n" + r_method("m", ".C('k', x = 0L)$x")
    assert_follows({"s.R": code, "k.c": "void k(int *x) { *x = §; }"}, compile_, methods=["m"])


def test_python_follows_a_link_that_is_resolved_and_comes_to_lead_elsewhere(assert_follows, here):
    def relink(value):
        here.write(f"data/{value}/k.txt", str(value))
        (here / "latest").unlink(missing_ok=True)
        (here / "latest").symlink_to(f"data/{value}")

    read = "(pathlib.Path('latest').resolve() / 'k.txt').read_text()"
    code = f"import pathlib, twinsim\nstudy = twinsim.Study()\n@study.method\ndef m(): return float({read})"
    assert_follows({"s.py": code}, relink)


SHARED_CACHE = {
    "s.py": """
import functools, numpy as np, twinsim
study = twinsim.Study()
@functools.cache
def critical(): return float(np.loadtxt("critical" + ".txt"))
@study.method
def first(): return critical()
@study.method
def second(): return critical()
""",
    "s.R": """
cache <- new.env()
critical <- function() {
  if (is.null(cache$k)) cache$k <- scan(paste0("critical", ".txt"), quiet = TRUE)
  cache$k
}
first <- function() critical()
second <- function() critical()
""",
}


@pytest.mark.parametrize("file", SHARED_CACHE)
def test_a_cache_that_two_methods_share_hides_no_file(assert_follows, file):
    assert_follows({file: SHARED_CACHE[file], "critical.txt": "§\n"}, methods=["first", "second"])
