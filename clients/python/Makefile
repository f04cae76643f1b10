PYTHON ?= python3
BIN := .venv/bin

.PHONY: tools lint test bench

# Makes .venv, with the pinned tools and this package in editable mode.
tools: .venv/installed

.venv/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt --editable .
	touch $@

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src bench.py

# The unit tests need no ZooKeeper.
test: tools
	$(BIN)/pytest --quiet

# Measures the client against the replica at ZKLOCK_URL.
bench: tools
	$(BIN)/python bench.py
