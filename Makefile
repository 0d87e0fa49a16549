PYTHON ?= python3
CONDA ?= micromamba
BIN := .venv/bin
HYBRIDSEL := $(BIN)/hybridsel
PYTEST := pytest -n auto --maxprocesses 4 --dist worksteal -q

.PHONY: run install test test-oldest test-newest test-kernels lint table tsea compare bench record reference examples

run: .venv/.installed  ## the hybrid method on spambase
	$(HYBRIDSEL) run configs/hybrid.yaml --overwrite

install: .venv/.installed

test: .venv/.dev
	$(BIN)/$(PYTEST)

test-oldest: .venv-oldest/.installed  ## on the lowest versions that pyproject.toml allows
	.venv-oldest/bin/$(PYTEST) -m "not slow" $(TESTS)

test-newest: .venv-newest/.installed  ## on the newest Python of conda-forge, with the newest libraries
	.venv-newest/bin/$(PYTEST) -m "not slow" $(TESTS)

test-kernels: .venv/.dev  ## compiled for a CPU without AVX-512, and with bounds checks
	NUMBA_CPU_NAME=generic NUMBA_BOUNDSCHECK=1 $(BIN)/$(PYTEST) -m "not slow" \
		tests/_numba tests/networks tests/preprocessing tests/reduction tests/sampling tests/selection

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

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
	$(BIN)/python -m benchmarks $(SUITES) $(if $(REAL),--real $(REAL)) \
		$(if $(REGRESSION),--regression $(REGRESSION)) --output results/benchmarks

record: .venv/.dev  ## records the accuracy regression anew
	$(BIN)/python -m tests.accuracy.record

reference: .venv/.installed  ## docs/reference/api.md, from the code
	$(BIN)/python -m scripts.reference

examples: .venv/.dev  ## the outputs and pictures in the README and the guide, from real runs
	$(BIN)/python -m scripts.examples

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

.venv-oldest/.installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-oldest
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\([0-9.]*\)",.*/\1==\2.*/p' $< > .venv-oldest/floors.txt
	.venv-oldest/bin/python -m pip install --quiet --constraint .venv-oldest/floors.txt --editable ".[test]"
	touch $@

.venv-newest/.installed: pyproject.toml
	rm -rf .venv-newest
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.venv-newest --override-channels --channel conda-forge python pip
	.venv-newest/bin/python -m pip install --quiet --editable ".[test]"
	@# imbalanced-learn, which only the tests need, holds scikit-learn back. Users get the newest.
	.venv-newest/bin/python -m pip install --quiet --upgrade --no-warn-conflicts scikit-learn
	touch $@

FORCE:
