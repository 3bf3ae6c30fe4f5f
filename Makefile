PYTHON ?= python3
PROJECT ?= .
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet -c constraints.txt
# Commands run in the project's folder, so a relative mirror is resolved here.
ifdef MEMBENCH_MIRROR
override MEMBENCH_MIRROR := $(shell cd "$(MEMBENCH_MIRROR)" 2>/dev/null && pwd || echo "$(MEMBENCH_MIRROR)")
export MEMBENCH_MIRROR
endif

.PHONY: run install test test-cluster test-ui test-systems test-publishing test-tutorial test-llama test-live bench board docs lint

run: install
	MEMBENCH_PROJECT="$(PROJECT)" $(BIN)/membench run

install: .venv/.installed

# Many tests wait on servers and subprocesses, so three workers keep two cores busy. Files keep their order,
# which starts with the slowest.
test: .venv/.installed-dev
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

test-cluster: .venv/.installed-dev
	$(BIN)/pytest -m cluster membench_assets_tests/cluster $(ARGS)

test-ui: .venv/.installed-dev
	$(BIN)/pytest -m ui membench_assets_tests/ui $(ARGS)

test-publishing: .venv/.installed-dev
	$(BIN)/pytest -m publishing membench_assets_tests/publishing membench_assets_tests/reporting/page $(ARGS)

test-tutorial: .venv/.installed-dev
	$(BIN)/pytest -m tutorial membench_assets_tests/docs $(ARGS)

test-systems: .venv/.installed-dev
	$(BIN)/pytest -m systems membench_assets_tests/real_systems $(ARGS)

test-llama: .venv/.installed-dev
	$(BIN)/pytest -m llama membench_assets_tests/llama $(ARGS)

test-live: .venv/.installed-dev
	$(BIN)/pytest -m live $(ARGS)

bench: .venv/.installed
	$(BIN)/python -m bench $(ARGS)

board: .venv/.installed
	PATH="$(CURDIR)/$(BIN):$$PATH" examples/board/build.sh .membench/board $(ARGS)

docs: .venv/.installed-dev
	$(BIN)/python -m docs.generators
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . .membench/docs
	@echo "The site is at .membench/docs/index.html."

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# On Linux, plain `torch` brings gigabytes of CUDA. Without a GPU, take the CPU build: from pip's own sources if
# they have it, or else from PyTorch's, which uv knows.
.venv/.torch: constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "membench needs Python 3.11 to 3.14. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade pip
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then \
		echo "No GPU found: installing PyTorch's CPU build."; \
		$(PIP) "$$(grep '^torch==' constraints.txt)+cpu" 2>/dev/null || \
		{ $(PIP) uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend cpu -c constraints.txt torch; }; \
	fi
	@touch $@

.venv/.installed: .venv/.torch pyproject.toml
	@echo "Installing membench. The first time takes a few minutes."
	$(PIP) -e .
	@touch $@

.venv/.installed-dev: .venv/.torch pyproject.toml
	@echo "Installing membench, its extras and the test tools. The first time takes a few minutes."
	$(PIP) -e ".[dev,mcp,mem0,zep,graphiti,bertscore,cluster,dspy]"
	@touch .venv/.installed $@
