PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# What `make test-lowest` runs: quick tests that between them use each dependency.
LOWEST_TESTS := tests/cli tests/config tests/estimators tests/external tests/measures \
	tests/report tests/results/test_load.py tests/tables \
	tests/engine/test_block_problems.py tests/engine/test_designs.py tests/engine/test_rng.py \
	tests/engine/test_seed_hooks.py tests/engine/test_streams.py \
	tests/figures/test_data.py tests/figures/test_manual.py tests/figures/test_style.py \
	tests/fits/test_in_studies.py tests/ports/judge/test_statistics.py \
	tests/solving/test_search.py \
	tests/workflow/test_build.py::test_a_python_only_study_needs_no_r \
	--ignore tests/report/test_browser.py

.PHONY: report test test-long test-lowest lint docs reference benchmark

report: .venv/installed
	$(BIN)/twinsim run config/config.yaml

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadgroup -m "not long"

test-long: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadgroup -m long

test-lowest: .venv-lowest/installed
	.venv-lowest/bin/python -m pytest -p tests.without_r $(LOWEST_TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python .ci/lint_r.py

# The manual's site, in site/. It fails on any broken link or anchor.
docs: .venv/installed-dev
	$(BIN)/python -m mkdocs build

# Writes docs/reference/ again, after a change to a docstring, a command or a key of the config.
reference: .venv/installed-dev
	$(BIN)/python manual/reference.py

benchmark: .venv/installed-dev
	$(BIN)/python benchmarks/speed.py

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	$(BIN)/python -m compileall -q pysrc/twinsim
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	touch $@

# The lowest versions have no wheels for the newest Pythons, so PYTHON must be 3.11 or 3.12.
.venv-lowest/installed: pyproject.toml constraints-lowest.txt
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet --constraint constraints-lowest.txt \
		--editable . formulaic hypothesis jsonschema psutil pytest pytest-xdist
	touch $@
