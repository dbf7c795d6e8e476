PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEV_READY := .venv/.dev-ready
PEERS_READY := .venv/.peers-ready
# A file's tests share their models, so each file stays in one process.
ON_ALL_CORES := --numprocesses auto --maxprocesses 8 --dist loadfile

.PHONY: demo setup test quick lint speed reference

demo: $(READY)
	$(BIN)/draftbench

setup: $(DEV_READY)

test: $(DEV_READY)
	$(BIN)/pytest -q $(ON_ALL_CORES)

quick: $(DEV_READY)
	$(BIN)/pytest -q -m "not slow" $(ON_ALL_CORES)

lint: $(DEV_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/check-jsonschema --builtin-schema vendor.github-workflows .github/workflows/*.yml docs/workflows/*.yml
	$(BIN)/check-jsonschema --builtin-schema vendor.citation-file-format CITATION.cff

speed: $(PEERS_READY)
	$(BIN)/python -m tools.speed $(ROWS)

# The stored result that CI compares the demo's WER with.
reference: $(READY)
	rm -rf results/reference
	$(BIN)/draftbench experiment=demo tune.after_sweep=false device=cpu results_dir=results/reference
	rm -rf results/reference/report results/reference/.report.lock results/reference/runs/.locks results/reference/decodes
	rm -f results/reference/runs/*/asked

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q torch==2.13.0 -e .
	touch $@

$(DEV_READY): $(READY)
	$(BIN)/pip install -q torch==2.13.0 -e '.[dev]'
	touch $@

$(PEERS_READY): $(READY)
	$(BIN)/pip install -q torch==2.13.0 -e '.[peers]'
	touch $@
