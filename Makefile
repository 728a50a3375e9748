# Needs only Python 3.11 or later and make. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks experiments model

demo: .venv/.installed
	$(BIN)/passerby demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# These three read the public data sets from the folder that PASSERBY_DATA names.
benchmarks: .venv/.installed-dev
	$(BIN)/python -m benchmarks

experiments: .venv/.installed-dev
	$(BIN)/python -m experiments

model: .venv/.installed-dev
	$(BIN)/python -m passerby.cli.rebuild "$(PASSERBY_DATA)" -o src/passerby/detection/people.safetensors

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
