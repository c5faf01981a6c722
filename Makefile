PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
PINNED := --only-binary :all: --no-binary capslib -c constraints.txt
# uv is several times as quick as pip. To use pip and its settings: INSTALL=".venv/bin/pip install"
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --system-certs
CHECK_PYTHON := import sys; (3, 13) <= sys.version_info[:2] <= (3, 14) or sys.exit( \
    "The course needs Python 3.13 or 3.14, and this is %d.%d. " % sys.version_info[:2] \
    + "Name another, as in: make lab PYTHON=python3.14")
# Two processes with a thread each are quicker than one with two threads.
PYTEST := TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 2

.PHONY: lab install install-dev install-all test test-slow test-all lint run site refresh bench results

lab: install  ## open the course, on your own copy of the lessons
	$(BIN)/capslib lab

install: .venv/.installed

install-dev: .venv/.installed-dev

install-all: .venv/.installed-all

$(BIN)/uv:
	@$(PYTHON) -c '$(CHECK_PYTHON)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --no-compile $(PINNED) uv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) $(PINNED) -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) $(PINNED) -e ".[dev]"
	touch $@

.venv/.installed-all: .venv/.installed-dev
	$(INSTALL) $(PINNED) -e ".[docs,instructor,jax]"
	touch $@

test: install-dev  ## a lesson's cells share a kernel, so each file stays in one process
	$(PYTEST) --dist loadfile -m "not slow"

test-slow: install-all
	$(PYTEST) --maxschedchunk 1 -m slow

test-all: test test-slow

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

run: install  ## execute every lesson without a browser
	$(BIN)/capslib run --out build/lessons

site: install-all
	$(BIN)/python docs/site/build.py build/site $(LESSONS)

refresh: install  ## for authors: store new outputs in notebooks/, from phantoms
	$(BIN)/capslib refresh

bench: install
	$(BIN)/python -m benchmarks $(BENCH)

results: install  ## for authors: train the missing reference runs, and rebuild their page
	$(BIN)/capslib reproduce --out capslib/results/runs $(RUNS)
	$(BIN)/python -m capslib.experiments.report > docs/results.md
