PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: report test test-long lint benchmark

report: .venv/installed
	$(BIN)/twinsim run config/config.yaml

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadgroup -m "not long"

test-long: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadgroup -m long

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python .ci/lint_r.py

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
