# Needs only Python 3.11 or later. Choose another interpreter with: make tour PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin
# One worker for each core. An idle worker takes tests from a busy one.
PYTEST := -m pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal

.PHONY: help tour test test-lowest dev lint reference

help:
	@echo "make tour         open the tour in JupyterLab (LAB_ARGS= passes options to it)"
	@echo "make test         run the tests that need no browser and no framework"
	@echo "make test-lowest  the same, on the lowest versions that pyproject.toml allows"
	@echo "make dev          install the development tools into .venv"
	@echo "make lint         run ruff and mypy"
	@echo "make reference    regenerate the docs' tables of findings, fixes, limits and operators"

# The environment leads PATH so that the kernel, started as `python`, is its own. Jupyter refuses root unless told.
tour: .venv/has-lab
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks/tour.ipynb \
		$$([ "$$(id -u)" = 0 ] && echo --allow-root) $(LAB_ARGS)

test: .venv/has-test
	$(BIN)/python $(PYTEST)

test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) scripts/lowest_versions.py > .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --quiet --constraint .venv-lowest/constraints.txt --editable ".[test]"
	.venv-lowest/bin/python $(PYTEST)

dev: .venv/has-dev

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

reference: .venv/has-test
	$(BIN)/python -m scripts.reference
	$(BIN)/python -m scripts.onnx_operators
	$(BIN)/python -m scripts.torch_operators

# pip, and not python, stands for the environment: a venv that failed half-way has only the latter.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/has-lab .venv/has-test: .venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@

.venv/has-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[lab,test,dev]"
	@touch .venv/has-lab .venv/has-test $@
