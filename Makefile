PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: lab install test test-slow test-all lint run refresh bench results

lab: install  ## open the course, on your own copy of the lessons
	$(BIN)/capslib lab

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check -c constraints.txt -e ".[dev]"
	touch $@

test: install
	$(BIN)/pytest -m "not slow"

test-slow: install  ## the browser test, and the long tests on real X-rays
	$(BIN)/pytest -m slow

test-all: test test-slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

run: install  ## execute every lesson without a browser
	$(BIN)/capslib run --out build/lessons

refresh: install  ## for authors: store new outputs in notebooks/, from phantoms
	$(BIN)/python -m capslib.course

bench: install
	$(BIN)/python -m benchmarks $(BENCH)

results: install  ## for authors: train the missing reference runs, and rebuild their page
	$(BIN)/capslib reproduce --out capslib/results/runs $(RUNS)
	$(BIN)/python -m capslib.results.report > docs/results.md
