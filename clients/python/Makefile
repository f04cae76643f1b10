PYTHON ?= python3
BIN := .venv/bin
ADAPTERS := ../../tests/clients/conformance/adapters/python

.PHONY: tools lint test bench

# Makes .venv, with the pinned tools and this package in editable mode.
tools: .venv/installed

.venv/installed: pyproject.toml requirements-dev.txt requirements-test.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --requirement requirements-dev.txt --editable .
	touch $@

lint: tools
	$(BIN)/ruff check . $(ADAPTERS)
	$(BIN)/ruff format --check . $(ADAPTERS)
	$(BIN)/mypy --strict src bench.py $(ADAPTERS)

# Runs the unit tests, which need no ZooKeeper, on two versions of Python. For one, run .venv/bin/pytest.
test:
	./test-versions.sh

# Measures the client against the replica at ZKLOCK_URL.
bench: tools
	$(BIN)/python bench.py
