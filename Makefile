# Each target sets up .venv itself. PYTHON=... picks the interpreter, ARGS=... is passed on.
VENV := .venv
BIN := $(VENV)/bin
LOWEST := .venv-lowest
CANDIDATES := $(PYTHON) python3.14 python3 python
PYTEST := pytest -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-lowest lint bench study prior-study census coverage docs

demo: $(VENV)/.core
	$(BIN)/bayes-models demo $(ARGS)

test: $(VENV)/.test
	$(BIN)/python -m $(PYTEST) $(ARGS)

# The same tests in an environment of their own, with each dependency at its lower bound.
test-lowest: $(LOWEST)/.lowest
	$(LOWEST)/bin/python -m $(PYTEST) $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

study: $(VENV)/.core
	$(BIN)/python -m benchmarks.validation_study $(ARGS)

prior-study: $(VENV)/.test
	$(BIN)/python -m benchmarks.prior_study $(ARGS)

census: $(VENV)/.test
	$(BIN)/python -m benchmarks.census $(ARGS)

coverage: $(VENV)/.test
	$(BIN)/python -m benchmarks.coverage $(ARGS)

docs: $(VENV)/.core
	$(BIN)/python docs/generate.py

$(BIN)/python $(LOWEST)/bin/python:
	@for python in $(CANDIDATES); do \
	  if $$python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null; then \
	    $$python -m venv $(@:/bin/python=) || { rm -rf $(@:/bin/python=); exit 1; }; exit 0; \
	  fi; \
	done; \
	echo "bayes_models needs Python 3.14 or newer, and none was found." >&2; \
	echo "Install one, or name it: make PYTHON=/path/to/python3.14" >&2; \
	exit 1

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(LOWEST)/.lowest: pyproject.toml | $(LOWEST)/bin/python
	$(LOWEST)/bin/python .ci/lowest.py > $(LOWEST)/lowest.txt
	$(LOWEST)/bin/python -m pip install --quiet --requirement $(LOWEST)/lowest.txt --editable '.[test]'
	@touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
