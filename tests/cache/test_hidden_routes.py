"""Edits that reach the method `m` by a route that its code does not show (model-labelled).

In each case `§` goes from 1 to 3, and text in «» is there only the second time. The method `other`
names the edited code where it can, so that the code seems to belong to `other` alone. The spot
check is switched off.
"""

import os
import re
import sys

import pytest

import twinsim

pytestmark = pytest.mark.long

LIBRARY = """
import os, sys
state = {"k": 1}
def caller_global(name): return sys._getframe(1).f_globals[name]
def read(path):
    with open(path) as file: return float(file.read())
AT_IMPORT = float(os.environ["LEVEL"])
"""
# The top of the file, what `other` evaluates, what `m` evaluates, and other files.
PYTHON = {
    "a library looks into the caller's globals": ("K_a = §", "K_a", "lib.caller_global('K_' + 'a')", {}),
    "pandas evaluates a built query": ("import pandas as pd\ncut_a = §", "cut_a", "pd.DataFrame({'x': [1]}).eval('x * @cut' + '_a')[0]", {}),
    "a formula names a constant by an f-string": ("import formulaic, pandas as pd\nw_1 = np.array([§.0])", "w_1[0]", "formulaic.model_matrix(f'0 + w_{1}', pd.DataFrame({'x': [1]}), context=0).iloc[0, 0]", {}),
    "a name comes from a data file": ("def clip(): return §", "clip()", "eval(open('name.txt').read())()", {"name.txt": "clip"}),
    "the other method is called by a built name": ("", "§", "eval('oth' + 'er')()", {}),
    "the other method is taken from the study": ("", "§", "study.methods['other'].function()", {}),
    "attrgetter on a module of helpers": ("import h, operator", "h.f_a()", "operator.attrgetter('f_' + 'a')(h)()", {"h.py": "def f_a(): return §"}),
    "a new helper is found by a default of getattr": ("import h", "1«+ h.f_b()»", "getattr(h, 'f_' + 'b', lambda: 1)()", {"h.py": "«def f_b(): return 3»"}),
    "a new helper is listed by its prefix": ("def est_a(): return 1\n«def est_b(): return 2»", "est_a()«+ est_b()»", "sum(f() for k, f in list(globals().items()) if k.startswith('est_'))", {}),
    "a new helper hides a builtin": ("«def abs(x): return 3»", "1«+ abs(1)»", "abs(1)", {}),
    "a decorator keeps a list": ("ALL = []\ndef keep(f): ALL.append(f); return f\n@keep\ndef f(): return §", "f()", "ALL[0]()", {}),
    "a subclass signs itself up": ("class A:\n  known = []\n  def __init_subclass__(c): A.known.append(c)\nclass B(A): k = §", "B.k", "A.known[0].k", {}),
    "single dispatch": ("@functools.singledispatch\ndef f(x): return 0\n@f.register(int)\ndef g(x): return §", "g(1)", "f(1)", {}),
    "a default argument fills a list": ("BOX = []\ndef f(x=BOX.append(§)): return 1", "f()", "BOX[0]", {}),
    "an alias is changed": ("A = [1]\nB = A\nB[0] = §", "B[0]", "A[0]", {}),
    "two statements change places": ("K = 1\n«K = 3»\nJ = K\nK = 3", "K", "J", {}),
    "the other method sets a global": ("K = 1\ndef put():\n  global K\n  K = §\n  return 1", "put()", "K", {}),
    "the other method fills a shared dict": ("BOX = {}", "BOX.setdefault('k', §)", "BOX['k']", {}),
    "a docstring is a value": ("def f():\n  '§'", "1", "float(f.__doc__)", {}),
    "an annotation is a value": ("def f(x: § = 0): return 1", "f()", "f.__annotations__['x']", {}),
    "a module is imported by a built name, late": ("", "1", "importlib.import_module('pl' + 'ugin').K", {"plugin.py": "K = §"}),
    "a file is run by runpy": ("import runpy", "1", "runpy.run_path('pl' + 'ugin.py')['K']", {"plugin.py": "K = §"}),
    "a package passes a name on, with a star": ("from pkg import *", "inner()", "outer()", {"pkg/__init__.py": "from .a import *\nfrom .b import outer", "pkg/a.py": "def inner(): return §", "pkg/b.py": "from . import a\ndef outer(): return a.inner()"}),
    "a module patches another": ("import h, patch", "patch.K", "h.K", {"h.py": "K = 0", "patch.py": "import h\nK = §\nh.K = K"}),
    "a library reads a variable as it is imported": ("", "1", "lib.AT_IMPORT", {}),
    "a library reads a file in a thread": ("from concurrent.futures import ThreadPoolExecutor", "1", "ThreadPoolExecutor(1).submit(lib.read, 'k' + '.txt').result()", {"k.txt": "§"}),
    "a fork reads a file": ("import multiprocessing\ndef forked(path):\n  with multiprocessing.get_context('fork').Pool(1) as pool: return pool.apply(lib.read, [path])", "1", "forked('../' + 'k.md')", {"../k.md": "§"}),
    "a hidden file appears": ("import pathlib", "1", "len(list(pathlib.Path('data').iterdir()))", {"data/a": "", "«data/.b»": "", "«data/.c»": ""}),
    "a config file is read by the standard library": ("import configparser\nC = configparser.ConfigParser()\nC.read('k' + '.ini')", "1", "C['s']['k']", {"k.ini": "[s]\nk = §"}),
    "a variable of the scheduler is read in a call": ("", "1", "os.getenv('SLURM_ARRAY_TASK_ID')", {}),
    "the other method begins to change a shared array": ("A = np.ones(1)", "«A.fill(3) or »A[0]", "A[0]", {}),
    "the other method sets an attribute through a helper": ("class Model: k = 1\nMODEL = Model()\ndef tune(model): model.k = §", "tune(MODEL) or 1", "MODEL.k", {}),
    "the other method changes a class": ("class Model: k = 1", "setattr(Model, 'k', §) or 1", "Model().k", {}),
    "the other method changes a global of a module": ("import h", "h.put(§)", "h.get()", {"h.py": "K = None\ndef put(k):\n  global K\n  K = k\n  return 1\ndef get(): return K"}),
    "the other method sets a variable": ("", "os.environ.update(OTHERS='§') or 1", "os.environ['OTHERS']", {}),
    "a built name leads on to a constant in another file": ("import h\ndef f_a(): return h.K", "f_a()", "eval('f_' + 'a')()", {"h.py": "K = §"}),
    "a built name is an import": ("from math import «e as unused, »pi\nfrom h import k§ as k_a", "k_a", "eval('k_' + 'a')", {"h.py": "k1, k3 = 1, 3"}),
    "a pickle names a class": ("import pickle\nclass A_b: k = §", "A_b.k", "pickle.loads(b'c' + __name__.encode() + b'\\nA_' + b'b\\n.').k", {}),
    "a format string reads an attribute": ("import h", "h.K", "'{0.K}'.format(h)", {"h.py": "K = §"}),
    "a formula is fitted at the top": ("import patsy\ndef f_a(): return np.array([§.0])\nX = np.array(patsy.dmatrix('0 + f_' + 'a()'))", "f_a()[0]", "X[0, 0]", {}),
    "a definition in a failed import": ("try:\n  from absent import f\nexcept ImportError:\n  def f(): return §", "f()", "f()", {}),
    "a module appears where there was none": ("try:\n  from local_settings import K\nexcept ImportError:\n  K = 1", "1", "K", {"«local_settings.py»": "K = 3"}),
    "a module appears where a call found none": ("def k():\n  try: return __import__('lo' + 'cal').K\n  except ImportError: return 1", "1", "k()", {"«local.py»": "K = 3"}),
    "the size of a file": ("", "1", "os.lstat('k' + '.bin').st_size", {"k.bin": "a«bc»"}),
    "a function keeps an attribute": ("def f(): return f.k\nf.k = §", "f()", "f()", {}),
    "the other method fills a default argument": ("def box(new=None, kept=[1]):\n  kept[0] = new or kept[0]\n  return kept[0]", "box(§)", "box()", {}),
    "a lambda in a table, by a built key": ("def f(): return §\nTABLE = {'a_1': lambda: f()}", "f()", "TABLE['a_' + '1']()", {}),
    "a property of a dataclass": ("import dataclasses\nK = §\n@dataclasses.dataclass\nclass A:\n  @property\n  def k(self): return K", "K", "getattr(A(), 'K'.lower())", {}),
    "a member of an enum, by its name": ("import enum\nclass A(enum.Enum): k_a = §", "A.k_a.value", "eval('A' + '')['k_' + 'a'].value", {}),
    "a hint is resolved from its text": ("import typing\nclass Kind: k = §\ndef f(x: 'Kind'): pass", "Kind.k", "typing.get_type_hints(f)['x'].k", {}),
    "a thread looks up a built name": ("from concurrent.futures import ThreadPoolExecutor\nk_a = §", "k_a", "ThreadPoolExecutor(1).submit(lambda: eval('k_' + 'a')).result()", {}),
    "a helper is taken away, and a builtin shows": ("import h", "1", "h.k()", {"h.py": "def round(x): return 1\n«del round»\ndef k(): return round(3.2)"}),
    "an import comes from another module": ("from a import k\n«from b import k»", "k", "k", {"a.py": "k = 1", "b.py": "k = 3"}),
    "a relative import within a function": ("import pkg.a", "1", "pkg.a.f()", {"pkg/__init__.py": "", "pkg/a.py": "def f():\n  from .b import K\n  return K", "pkg/b.py": "K = §"}),
    "a module on a path that the file adds": ("import sys\nsys.path.insert(0, os.path.abspath('../lib'))\nimport far", "far.K", "getattr(far, 'k'.upper())", {"../lib/far.py": "K = §"}),
    "text is run by exec at the top": ("exec(open('settings' + '.txt').read())", "1", "K", {"settings.txt": "K = §"}),
    "an archive is written at the top, and read lazily": ("np.savez('a.npz', k=§)\nA = np.load('a.npz')", "A['k']", "A['k']", {}),
    "a file deep in a folder that is walked": ("import pathlib", "1", "sum(1 for _ in pathlib.Path('data').rglob('*.csv'))", {"data/a/1.csv": "", "«data/a/b/2.csv»": "", "«data/c/3.csv»": ""}),
    "a variable is expanded in a text": ("", "1", "os.path.expandvars('$SLURM_ARRAY' + '_TASK_ID')", {}),
    "a file is copied, and the copy read": ("import shutil\nshutil.copy('k' + '.txt', 'copy.txt')", "1", "lib.read('copy.txt')", {"k.txt": "§"}),
}  # fmt: skip
R = {
    "get with a pasted name": ("k_a <- §", "k_a", "get(paste0('k_', 'a'))", {}),
    "do.call of the other method": ("", "§", "do.call(paste0('oth', 'er'), list())", {}),
    "a name comes from a data file": ("clip <- function(x) §", "clip(1)", "sapply(1, readLines('name.txt'))", {"name.txt": "clip\n"}),
    "a pasted formula": ("f_a <- function(x) § * x", "f_a(1)", "model.matrix(as.formula(paste0('~ f_', 'a', '(x)')), list(x = 1))[2]", {}),
    "a package finds a distribution by its name": ("pmine <- function(q) q / 10 * §", "pmine(1)", "10 * (1 - ks.test(1, paste0('p', 'mine'))$statistic)", {}),
    "a family by its name": ("myfam <- function() gaussian(); K <- §\nfam2 <- function() { f <- myfam(); f$k <- K; f }", "fam2()$k", "glm(y ~ 1, paste0('fam', 2), list(y = 1:3))$family$k", {}),
    "a generic of the user's dispatches": ("g <- function(x) UseMethod('g')\ng.k <- function(x) §", "g.k(1)", "g(structure(1, class = 'k'))", {}),
    "a new method for a group of operators": ("«Ops.k <- function(e1, e2) 3»", "1«+ Ops.k(1, 1)»", "unclass(structure(1, class = 'k') * 1)", {}),
    "a new method for an internal generic": ("«length.k <- function(x) 3L»", "1«+ length.k(1)»", "length(structure(1, class = 'k'))", {}),
    "a new helper hides a function of R's": ("«rev <- function(x) 3»", "1«+ rev(1)»", "rev(1)", {}),
    "a new helper hides one that is named by a string": ("«rev <- function(x) 3»", "1«+ rev(1)»", "sapply(1, 'rev')", {}),
    "a new helper is listed by its prefix": ("est_a <- function() 1\n«est_b <- function() 2»", "est_a()«+ est_b()»", "sum(sapply(ls(.GlobalEnv, pattern = '^est_'), do.call, list()))", {}),
    "a global is read before a local hides it": ("k <- §", "k", "{ k <- k * 1; k }", {}),
    "a column that is missing falls back on a global": ("w <- §", "w", "(function(w = NULL) eval(as.name(letters[23]), list(), globalenv()))()", {}),
    "a default of an argument": ("k <- §\nf <- function(x = k) x", "k", "f()", {}),
    "an operator": ("`%k%` <- function(a, b) §", "1 %k% 1", "Reduce(paste0('%', 'k', '%'), 1:2)", {}),
    "an active binding": ("k <- §\nmakeActiveBinding('now', function() k, environment())", "k", "now", {}),
    "a promise at the top": ("k <- §\ndelayedAssign('late', k)", "k", "late", {}),
    "a list that is attached": ("k <- §\nattach(list(level = k))", "k", "level", {}),
    "an environment is filled at the top": ("e <- new.env(); k <- §\nlocal(v <- k, e)", "k", "e$v", {}),
    "a reference class": ("k <- §\nA <- setRefClass('A', methods = list(f = function() k))", "k", "A$new()$f()", {}),
    "an option is set from a built name": ("k_1 <- §\noptions(level = get(paste0('k_', 1)))", "k_1", "getOption('level')", {}),
    "the other method sets a global": ("k <- 1", "(k <<- §)", "k", {}),
    "the other method sets an option": ("", "{ options(level = §); 1 }", "getOption('level')", {}),
    "files are sourced in a loop": ("for (f in list.files('R', full.names = TRUE)) source(f)", "h_a()", "match.fun(paste0('h_', 'a'))()", {"R/a.R": "h_a <- function() §\n"}),
    "a file is sourced into an environment": ("e <- new.env(); sys.source('h.R', e)", "1", "e$f()", {"h.R": "k <- §\nf <- function() k\n"}),
    "a file is sourced in a call": ("", "1", "source(paste0('h', '.R'), local = TRUE)$value", {"h.R": "§\n"}),
    "a fork reads a file": ("RNGkind(\"L'Ecuyer-CMRG\")", "1", "parallel::mclapply(1:2, function(i) scan(paste0('../k', '.md'), quiet = TRUE), mc.cores = 2)[[1]]", {"../k.md": "§\n"}),
    "a cache that the other method has filled": ("cache <- new.env()\ncrit <- function() { if (is.null(cache$k)) cache$k <- dget(paste0('k', '.txt')); cache$k }", "crit()", "crit()", {"k.txt": "§\n"}),
    "variables are read through sapply": ("", "1", "sapply(paste0('SLURM_ARRAY', '_TASK_ID'), Sys.getenv)", {}),
    "the other method begins to change a shared list": ("s <- list(k = 1)", "{ «s$k <<- 3;» s$k }", "s$k", {}),
    "the other method assigns through a helper": ("e <- new.env()\nput <- function(where) assign('k', §, where)", "put(e)", "e$k", {}),
    "the other method changes a closure": ("box <- local({ k <- 1; function(new = k) k <<- new })", "box(§)", "box()", {}),
    "the other method makes a global": ("", "(made <<- §)", "made", {}),
    "a built name leads on to a sourced constant": ("source('h.R')\nf_a <- function() k", "f_a()", "get(paste0('f_', 'a'))()", {"h.R": "k <- §\n"}),
    "a sourced file sources another": ("source('R/a.R', chdir = TRUE)", "k", "k", {"R/a.R": "source('b.R')\n", "R/b.R": "k <- §\n"}),
    "a sourced file appears": ("k <- 1\nif (file.exists('local.R')) source('local.R')", "k", "k", {"«local.R»": "k <- 3\n"}),
    "a function is found at the top by a built name": ("f_a <- function(x) §\nv <- sapply(1, paste0('f_', 'a'))", "f_a(1)", "v", {}),
    "an option is set through sapply and a built name": ("f_a <- function(x) §\noptions(level = sapply(1, paste0('f_', 'a')))", "f_a(1)", "getOption('level')", {}),
    "contrasts are named in an option": ("contr.mine <- function(n, ...) matrix(c(0, §))\noptions(contrasts = c('contr.mine', 'contr.poly'))", "contr.mine(2)[2]", "model.matrix(~g, list(g = factor(1:2)))[2, 2]", {}),
    "a package is attached that hides a function": ("«library(stats4)»", "1«+ isS4(mle)»", "1 + 2 * isS4(coef)", {}),
    "code is parsed from a file": ("k_a <- §", "k_a", "eval(parse(paste0('code', '.txt')))", {"code.txt": "k_a\n"}),
    "a workspace is loaded in a call": ("k <- §; save(k, file = 'w.RData'); rm(k)", "1", "{ load(paste0('w', '.RData')); k }", {}),
    "a program is run through Map": ("", "1", "Map(system, paste0('cat ../k', '.md'), intern = TRUE)[[1]]", {"../k.md": "§\n"}),
    "a function keeps an attribute": ("f <- function() attr(f, 'k')\nattr(f, 'k') <- §", "f()", "f()", {}),
    "a body is replaced": ("f <- function() 0\nbody(f) <- quote(k)\nk <- §", "k", "f()", {}),
    "a name is defined twice, and found by a built one": ("k_a <- 0\nk_b <- k_a\nk_a <- §", "k_a", "get(paste0('k_', 'a'))", {}),
    "an assignment to the right": ("§ -> k", "k", "k", {}),
    "assign with a pasted name": ("for (i in 1) assign(paste0('k', i), §)", "k1", "get(paste0('k', 1))", {}),
    "a quoted call is evaluated later": ("k <- §\ncode <- quote(k * 1)", "k", "eval(code)", {}),
    "a formula keeps its environment": ("k <- §\nmodel <- ~ I(k * x)", "k", "model.matrix(model, list(x = 1))[2]", {}),
    "a formula is updated from text": ("off <- §", "off", "model.frame(update(~1, paste('~ . +', 'of', '')  |> sub(pattern = 'of', replacement = 'off')))[[1]]", {}),
    "an optimizer gets a function by its name": ("loss_a <- function(x) (x - §)^2", "loss_a(0)", "round(optimize(match.fun(paste0('loss_', 'a')), c(0, 5))$minimum, 3)", {}),
    "a method for a generic of a package": ("vcov.k <- function(object, ...) §", "vcov.k(1)", "vcov(structure(1, class = 'k'))", {}),
    "a method that dispatch passes on to": ("g <- function(x) UseMethod('g')\ng.a <- function(x) NextMethod()\ng.default <- function(x) §", "g.default(1)", "g(structure(1, class = 'a'))", {}),
    "an S4 generic with a helper": ("k <- function() §\nsetGeneric('g', function(x) standardGeneric('g'))\nsetMethod('g', 'numeric', function(x) k())", "k()", "g(1)", {}),
    "a variable is set from a file at the top": ("Sys.setenv(OWN = readLines(paste0('k', '.txt')))", "1", "Sys.getenv('OWN')", {"k.txt": "§\n"}),
    "a data set is loaded from the project": ("", "1", "{ data(list = paste0('k', 'a'), envir = environment()); ka$k }", {"data/ka.csv": "k\n§\n"}),
    "a file is read after a change of folder": ("", "1", "{ old <- setwd('data'); on.exit(setwd(old)); read.table(paste0('k', '.txt'))$V1 }", {"data/k.txt": "§\n"}),
    "a checksum of a file": ("", "1", "1 + 2 * (tools::md5sum(paste0('k', '.txt')) == tools::md5sum('three.txt'))", {"k.txt": "§", "three.txt": "3"}),
}  # fmt: skip


def in_state(text, value):
    return re.sub("«(.*?)»", r"\1" if value == 3 else "", text).replace("§", str(value))


@pytest.fixture
def assert_follows(here, monkeypatch, no_spot_check):
    here.write("site-packages/lib.py", LIBRARY)

    def assert_follows(files, **config):
        means = []
        for value in (1, 3):
            for name, text in files.items():
                if name := in_state(name, value):
                    here.write(name, in_state(text, value))
            monkeypatch.delitem(sys.modules, "lib", raising=False)
            is_about_variables = re.search("AT_IMPORT|SLURM", "".join(files.values()))
            for variable in ("LEVEL", "SLURM_ARRAY_TASK_ID"):
                monkeypatch.setitem(os.environ, variable, str(value if is_about_variables else 1))
            summary = twinsim.run(
                next(iter(files)), reps=8, store="store", cores=1, **config
            ).summary
            [row] = summary.query("measure == 'mean' and method == 'm'").itertuples()
            assert row.failed == 0
            means.append(row.value)
        assert means == pytest.approx([1, 3])

    return assert_follows


@pytest.mark.parametrize("case", PYTHON)
def test_python(assert_follows, case):
    top, other, read, files = PYTHON[case]
    head = "import functools, importlib, os, lib, numpy as np, twinsim\nstudy = twinsim.Study()"
    methods = f"@study.method\ndef other(): return {other}\n@study.method\ndef m(rng): return float({read}) + 0 * rng.random()"
    assert_follows({"s.py": f"{head}\n{top}\n{methods}"} | files)


@pytest.mark.parametrize("case", R)
def test_r(assert_follows, case):
    top, other, read, files = R[case]
    code = f"{top}\nother <- function() {other}\nm <- function() as.numeric({read})\n"
    assert_follows({"s.R": code} | files, methods=["other", "m"])
