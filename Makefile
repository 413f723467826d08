DATASET ?= $(if $(DATA_DIR),,sample)
DATA_DIR ?=
RECIPE ?=
ARGS ?=
SENTENCE ?= I loved Blades of Glory, any other comedies?
ifndef OUTPUT
OUTPUT := runs/$(or $(DATASET),own)-$(shell date +%Y%m%d-%H%M%S)
endif
FUZZ_SECONDS ?= 60
# With 0, each run draws a seed of its own.
FUZZ_SEED ?= 0

# PYTHON only installs uv, which then finds or downloads the interpreter that .python-version names.
PYTHON ?= python3
UV := .uv/bin/uv
VERSION := $(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
LATEST_VERSION := 3.15
LATEST := .venv-$(LATEST_VERSION)
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

.PHONY: train test test-quick test-latest fuzz lint install

train: $(READY)
	$(BIN)/accelerate launch train.py --output_dir "$(OUTPUT)" $(if $(DATASET),--dataset $(DATASET)) \
		$(if $(DATA_DIR),--data_dir "$(DATA_DIR)") $(if $(RECIPE),--recipe "$(RECIPE)") $(ARGS)
	$(BIN)/tscr recommend "$(OUTPUT)" "$(SENTENCE)" --top_k 5

test: $(READY)
	$(PYTEST)

test-quick: $(READY)
	$(PYTEST) -m "not slow"

# Loading and answering, on the latest Python and the latest release of each library.
test-latest: $(UV)
	$(UV) venv --quiet --allow-existing --python $(LATEST_VERSION) $(LATEST)
	$(UV) pip install --quiet --python $(LATEST) --upgrade --editable ".[mcp,serve]" pytest torch-geometric
	$(LATEST)/bin/pytest --noconftest tests/test_inference_only.py tests/modeling/test_stored_logits.py

fuzz: $(READY)
	$(UV) pip install --quiet --python $(VENV) --constraint constraints.txt atheris
	$(BIN)/python tests/fuzz_parsers.py -max_total_time=$(FUZZ_SECONDS) -seed=$(FUZZ_SEED)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(READY)

$(READY): pyproject.toml constraints.txt .python-version | $(UV)
	test -e $(BIN)/python || $(UV) venv --quiet --seed --python $(VERSION) $(VENV)
	@$(BIN)/python --version | grep -q " $(VERSION)\." || \
		{ echo "$(VENV) does not have Python $(VERSION). Delete that folder, and run make again." >&2; exit 1; }
	$(UV) pip install --quiet --compile-bytecode --python $(VENV) --constraint constraints.txt --editable ".[dev]"
	touch $@

# Inside the clone, pyenv would refuse to start any Python unless it has the version in .python-version.
$(UV):
	cd / && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet --constraint constraints.txt uv
