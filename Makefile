# Shortcuts for `uv run`. If uv is not installed, it is installed into .uv with $(PYTHON).
PYTHON ?= python3
LOCAL_UV := .uv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)/uv
UV := $(if $(shell uv --version 2>/dev/null),uv,$(LOCAL_UV))

.PHONY: run test lint bench examples docs uv

run: uv
	$(UV) run clusterlab $(ARGS)

test: uv
	$(UV) run pytest -n 2 $(ARGS)

lint: uv
	$(UV) run ruff check .
	$(UV) run ruff format --check .
	$(UV) run mypy
	$(UV) run lint-imports

docs: uv
	$(UV) run python docs/generate.py

examples: uv
	$(UV) run python -m clustering.execution.build_examples
	$(UV) run python -m clustering.playground.precompute

bench: uv
	QUICK=$(QUICK) $(UV) run --extra bench python -m benchmarks $(ARGS)

uv: $(filter $(LOCAL_UV),$(UV))

$(LOCAL_UV):
	$(PYTHON) -m venv .uv
	$(@D)/python -m pip install --quiet uv
