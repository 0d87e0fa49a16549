PYTHON ?= python3
BIN := .venv/bin
HYBRIDSEL := $(BIN)/hybridsel

.PHONY: run install test lint table tsea compare bench record

run: .venv/.installed  ## the hybrid method on spambase
	$(HYBRIDSEL) run configs/hybrid.yaml --overwrite

install: .venv/.installed

test: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -q

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

table: .venv/.installed  ## Table II, into results/
	$(HYBRIDSEL) table --output results --overwrite

tsea: .venv/.installed  ## the second paper's experiment, into results/
	$(HYBRIDSEL) table --study tsea --output results --overwrite

COMPARISONS := selectors reducers networks choices guided-budgets guided-unseen guided-networks
compare: $(COMPARISONS:%=results/%.csv)  ## the figures that the docs quote, into results/

results/%.csv: configs/%.yaml .venv/.installed FORCE
	$(HYBRIDSEL) run $< --overwrite --allow-import
	cp results/$*/summary.csv $@

bench: .venv/.bench  ## every benchmark, or those in SUITES
	$(BIN)/python -m benchmarks $(SUITES) --output results/benchmarks

record: .venv/.dev  ## records the accuracy regression anew
	$(BIN)/python -m tests.regression.record

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

FORCE:
