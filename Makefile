PYTHON ?= python3
BIN := .venv/bin
# The generator's version sets the oldest protobuf and grpcio that the stubs accept.
STUB_GENERATOR := grpcio-tools==1.71.0

.PHONY: demo test lint soak benchmark stubs

demo: .venv/.installed
	$(BIN)/vrquery demo

test: .venv/.installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

soak: .venv/.installed-test
	$(BIN)/pytest -m soak -s

lint: .venv/.installed-test .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed-benchmark
	$(BIN)/python -m benchmarks $(ONLY)

stubs:
	$(PYTHON) -m venv .venv-stubs
	.venv-stubs/bin/pip install --quiet $(STUB_GENERATOR)
	.venv-stubs/bin/python protos/generate.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q vrquery server
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	$(BIN)/python -m compileall -q vrquery server
	touch $@
