PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test

run: .venv/.app
	$(BIN)/toxaudit app

test: .venv/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.venv/.app: requirements.txt requirements-light.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "toxaudit needs Python 3.11 or later.")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install $(PIP_FLAGS) -r requirements.txt -e .
	touch $@

.venv/.tests: requirements-dev.txt .venv/.app
	$(BIN)/python -m pip install $(PIP_FLAGS) -r requirements-dev.txt
	touch $@
