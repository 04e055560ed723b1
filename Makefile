PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --editable
# Few of the installed modules are ever imported; each is compiled when it is.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test

demo: .venv/.installed
	$(BIN)/python -m rem_jax.main --config=demo --workdir=runs/demo

test: .venv/.installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.installed-for-tests: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[test]'
	touch $@ .venv/.installed

requirements.txt: pyproject.toml
	echo '# Generated from pyproject.toml by `make requirements.txt`.' > $@
	$(PYTHON) -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' < $< >> $@
