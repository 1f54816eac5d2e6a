# Needs only Python, Git and make. Uses uv from PATH, or fetches it into .uv.
UV := $(shell command -v uv 2>/dev/null || echo .uv/bin/uv)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lint pytest install

demo: install
	test -e .git || .venv/bin/dvc config --local core.no_scm true
	.venv/bin/dvc repro
	.venv/bin/siaug-score models/classifier data/phantoms/site_b/images -o scores.csv --if-new-model restart

# mypy alone would leave a core idle for a minute.
test: install
	$(MAKE) --jobs=2 lint pytest

lint:
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports
	.venv/bin/mypy

pytest:
	OMP_NUM_THREADS=1 .venv/bin/pytest -n 2 --dist loadfile --no-loadscope-reorder

install: .venv/.installed

.venv/.installed: pyproject.toml | $(filter .uv/%,$(UV))
	"$(UV)" sync --all-extras --compile-bytecode
	touch $@

.uv/bin/uv:
	python3 -m pip install --quiet --target .uv uv || (python3 -m venv .uv && .uv/bin/pip install --quiet uv)
