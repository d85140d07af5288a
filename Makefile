# Each target sets up what it needs in .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
# Compiling every module ahead of time would double the time of an install.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt

.PHONY: demo test lint bench pins
.NOTPARALLEL:

demo: .venv/has-product
	$(BIN)/rock-perception demo --out out/demo-$$(date +%Y%m%d-%H%M%S)

test: .venv/has-train .venv/has-test
	$(BIN)/python -m pytest

lint: .venv/has-train .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-product
	for script in benchmarks/*.py; do $(BIN)/python $$script || exit; done

# After a change to setup.py's lists. It needs uv. Torch pins its own GPU libraries.
pins:
	uv pip compile setup.py --quiet --all-extras --universal --python-version 3.10 \
		--no-header --no-annotate --output-file constraints.txt
	sed -i -E '/^(nvidia-|cuda-|triton)/d' constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-product: setup.py constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/has-train .venv/has-test .venv/has-lint: .venv/has-%: .venv/has-product
	$(INSTALL) --editable '.[$*]'
	touch $@
