PYTHON ?= python3
VENV ?= .venv
DATASET ?= $(if $(DATA_DIR),,sample)
DATA_DIR ?=
RECIPE ?=
ARGS ?=
SENTENCE ?= I loved Blades of Glory, any other comedies?
ifndef OUTPUT
OUTPUT := runs/$(or $(DATASET),own)-$(shell date +%Y%m%d-%H%M%S)
endif

BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: train test lint install

train: $(READY)
	$(BIN)/accelerate launch train.py --output_dir "$(OUTPUT)" $(if $(DATASET),--dataset $(DATASET)) \
		$(if $(DATA_DIR),--data_dir "$(DATA_DIR)") $(if $(RECIPE),--recipe "$(RECIPE)") $(ARGS)
	$(BIN)/tscr recommend "$(OUTPUT)" "$(SENTENCE)" --top_k 5

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
