# `make demo` and `make test` need only Python 3.11 or later: each sets up .venv first.

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint

demo: .venv/installed
	$(BIN)/derive run soft-margin-svm
	$(BIN)/derive run weight-decay

test: .venv/installed
	$(BIN)/pytest --numprocesses auto -m "not slow"

test-slow: .venv/installed
	$(BIN)/pytest --numprocesses auto -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q derive numeric reports
	touch $@
