PYTHON ?= python3
BIN := .venv/bin

.PHONY: help demo test lint bench clean

help: ## List these jobs
	@grep -E '^[a-z]+:.*##' Makefile | sed -E 's/:.*## /\t/'

demo: .venv/.core ## Run R-EDML on the paper's tables
	@$(BIN)/python benchmarks/demo.py

test: lint ## Lint, then run the tests
	$(BIN)/pytest -q -n 2

lint: .venv/.test ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench ## Measure speed and quality beside the peers
	$(BIN)/python benchmarks/kernel.py
	$(BIN)/python benchmarks/redml.py

clean: ## Forget the compiled kernels
	find featuregym -name '*.nb[ic]' -delete

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	@touch $@

.venv/.test .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[$*]'
	@touch $@
