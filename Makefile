# Every target sets up .venv first, from the pinned versions. The README says what must be installed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
BENCHMARKS ?= $(filter-out quality ablation,$(basename $(notdir $(shell grep -l '^if __name__' benchmarks/*.py))))

# `mlflow run` starts the project with the first python on PATH.
export PATH := $(if $(filter /%,$(BIN)),,$(CURDIR)/)$(BIN):$(PATH)
export MLFLOW_DISABLE_TELEMETRY ?= true
export MLFLOW_MODEL_CATALOG_URI ?=

.PHONY: run ui test reproduce quality bench english install install-dev pins
.NOTPARALLEL:

run: install  # another job: make run ARGS="-P m=200 -P data=scl-opp -P method=gradual"
	$(BIN)/mlflow run . --env-manager local $(or $(ARGS),-P m=200)
	@echo "Open the MLflow UI with 'make ui'. To get the cmsm and mlflow commands: . $(BIN)/activate"

ui: install
	$(BIN)/cmsm ui

test: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 $(PYTEST_ARGS)

reproduce: install
	$(BIN)/cmsm sweep paper
	$(BIN)/cmsm report

quality: $(VENV)/extra-teacher $(VENV)/extra-fasttext
	$(BIN)/python -m benchmarks.quality $(ARGS)

english: $(VENV)/extra-teacher  # about an hour on one core; if stopped, it goes on from there
	$(BIN)/python -m recipes.english

bench: $(VENV)/extra-bench  # only some: make bench BENCHMARKS="readers scoring"
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

install: $(VENV)/installed
install-dev: $(VENV)/extra-dev

# Fails with the advice $(2) if the Python $(1) is too old.
CHECK_PYTHON = @$(1) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "cmsm needs Python 3.15 or later. $(2)")'

$(VENV)/pyvenv.cfg:
	$(call CHECK_PYTHON,$(PYTHON),Name one with: make PYTHON=python3.15)
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/installed: pyproject.toml requirements.txt | $(VENV)/pyvenv.cfg
	$(call CHECK_PYTHON,$(BIN)/python,$(VENV) has an older one: delete that folder and run make again.)
	@echo "Installing into $(VENV); the first time takes a few minutes."
	$(PIP) --requirement requirements.txt --editable .
	@touch $@

$(VENV)/extra-%: requirements-extras.txt $(VENV)/installed
	$(PIP) --constraint requirements.txt --constraint requirements-extras.txt --editable ".[$*]"
	@touch $@

# For maintainers, with uv. Pins that still fit pyproject.toml stay; ARGS=--upgrade renews all.
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.15 --no-header --no-annotate $(ARGS)
pins:
	$(COMPILE) --output-file requirements.txt
	$(COMPILE) --all-extras --constraint requirements.txt --output-file requirements-extras.txt
