# Needs only Python 3.11 or later and make. Everything is installed into .venv.
PYTHON ?= python3
# Where PyTorch comes from. On Linux, name its index of CPU builds to save several GB.
TORCH_INDEX ?=
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test lint wheel constraints benchmarks experiments model

demo: .venv/.installed
	$(BIN)/passerby demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel: .venv/.installed-dev
	$(if $(TORCH_INDEX),UV_TORCH_BACKEND=cpu) $(BIN)/python .ci/try_wheel.py

constraints: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --fork-strategy fewest \
		--quiet --no-header --no-annotate $(if $(UPGRADE),--upgrade) --output-file constraints.txt
	cut -d " " -f 1 constraints.txt > .venv/pins && mv .venv/pins constraints.txt

# These three read the public data sets from the folder that PASSERBY_DATA names.
benchmarks: .venv/.installed-dev
	$(BIN)/pip install --quiet --no-deps openvino  # without its dependencies, it sends no telemetry
	$(BIN)/python -m benchmarks

experiments: .venv/.installed-dev
	$(BIN)/python -m experiments

model: .venv/.installed-dev
	$(BIN)/python -m passerby.cli.rebuild "$(PASSERBY_DATA)" -o src/passerby/detection/people.safetensors

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) --no-deps $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX)) torch
	$(INSTALL) --editable '.[dev]'
	touch $@
