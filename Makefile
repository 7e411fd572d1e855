# Each target sets up .venv itself. PYTHON=... picks the interpreter, ARGS=... is passed on.
VENV := .venv
BIN := $(VENV)/bin
CANDIDATES := $(PYTHON) python3 python3.12 python3.13 python3.14 python

.PHONY: demo test lint bench study docs

demo: $(VENV)/.core
	$(BIN)/bayes-models demo $(ARGS)

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

study: $(VENV)/.core
	$(BIN)/python -m benchmarks.validation_study $(ARGS)

docs: $(VENV)/.core
	$(BIN)/python docs/generate.py

$(BIN)/python:
	@for python in $(CANDIDATES); do \
	  if $$python -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then \
	    $$python -m venv $(VENV) || { rm -rf $(VENV); exit 1; }; exit 0; \
	  fi; \
	done; \
	echo "bayes_models needs Python 3.12 or newer, and none was found." >&2; \
	echo "Install one, or name it: make PYTHON=/path/to/python3.12" >&2; \
	exit 1

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
