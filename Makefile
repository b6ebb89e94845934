PYTHON ?= python3
BIN := .venv/bin
# uv installs no bytecode, so with this set every process would compile every library anew.
unexport PYTHONDONTWRITEBYTECODE

# Each of pytest's workers has one core, on which BLAS's further threads would only spin.
pytest test-install: export OPENBLAS_NUM_THREADS = 1
pytest test-install: export OMP_NUM_THREADS = 1

.PHONY: demo test lint pytest test-install

demo: .venv/installed
	$(BIN)/trustsim run demo

test: lint pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pytest: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal

# Installs from a wheel and from a git URL into new environments, and runs the demo in each.
test-install: .venv/installed-dev
	$(BIN)/pytest -n 2 -rs tests/packaging/check_installs.py

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# The extras are large, and uv installs them several times as fast as pip.
# mypy finds the folders under the name trustsim through the link.
.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv --editable ".[dev]"
	mkdir -p .venv/typing
	ln -sfn ../.. .venv/typing/trustsim
	touch $@ .venv/installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv
