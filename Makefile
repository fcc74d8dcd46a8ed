PYTHON ?= python3
BIN := .venv/bin

# Values reach the commands through the environment, so the shell never parses a path.
export CORPUS SUBMISSION DATA COMPETITION OUT
OPTIONS = $(if $(COMPETITION),--competition "$$COMPETITION") $(if $(DATA),--data "$$DATA") $(if $(OUT),--out "$$OUT")

.PHONY: prepare score test test-long test-workers lint bundle image bench file-list

score: .venv/.installed
	@$(BIN)/asr-challenge run $(if $(SUBMISSION),"$$SUBMISSION") $(OPTIONS)

prepare: .venv/.installed-prepare
	@$(BIN)/asr-challenge prepare "$${CORPUS:?Say where the corpus is, as in make prepare CORPUS=my_corpus/}" --out "$${DATA:-data}"

bundle: .venv/.installed
	@$(BIN)/asr-challenge bundle $(OPTIONS)

image: .venv/.installed
	@$(BIN)/asr-challenge image $(if $(COMPETITION),--competition "$$COMPETITION") $(if $(DATA),--data "$$DATA")

test: .venv/.installed-test
	$(BIN)/pytest -n 3 --dist worksteal -m "not long and not alone"

test-long: .venv/.installed-test
	$(BIN)/pytest -n 3 --maxschedchunk 1 -m "long or alone"

# One process for each of the two virtual machines. See tests/workers/README.md.
test-workers: .venv/.installed-test
	$(BIN)/pytest tests/workers -n 2 --dist loadgroup --verbose

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy asr_challenge ingestion_program/asr_ingestion scoring_program/asr_scoring benchmarks reference_data
	for kit in starting_kit/*/model.py; do $(BIN)/mypy $$kit || exit 1; done

# After adding, moving or removing a file of the tool's, and telling git.
file-list: .venv/.installed-test
	$(BIN)/python hatch_build.py

bench: .venv/.installed-bench
	$(BIN)/python benchmarks/api_speed.py
	$(BIN)/python benchmarks/scoring_speed.py
	$(BIN)/python benchmarks/rescoring_speed.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/harness_cost.py
	$(BIN)/python benchmarks/quick_runs.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/report_speed.py
	$(BIN)/python benchmarks/audit_simulation.py
	$(BIN)/python benchmarks/hold_simulation.py
	$(BIN)/python benchmarks/onset_accuracy.py
	$(BIN)/python benchmarks/prepare_speed.py

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed-%: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
