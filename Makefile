PYTHON ?= python3
NEWEST_PYTHON ?= python
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet
PYTEST := -m pytest -n auto --dist loadfile

.PHONY: demo docs test test-lowest test-newest test-peers lint

demo: .venv/installed
	$(BIN)/python examples/compare_fronts.py

# Any warning fails the build, such as a link to a page, heading or file that does not exist.
docs: .venv/docs-installed
	rm -rf build/site build/doctrees docs/reference
	$(BIN)/python -m sphinx --quiet --fail-on-warning --doctree-dir build/doctrees docs build/site
	@echo "Open build/site/index.html"

test: .venv/tools-installed
	$(BIN)/python $(PYTEST)

# The tests, on the lowest version of each dependency that pyproject.toml allows.
test-lowest: .venv/tools-installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct --editable ".[test]"
	build/lowest/bin/python $(PYTEST)

# The tests that reach into scikit-learn's models, on the newest Python and the newest libraries.
# While a dependency lags behind Python, name an earlier one: NEWEST_PYTHON=python=3.14.
test-newest: .venv/tools-installed
	@command -v micromamba > /dev/null || \
		{ echo "make test-newest needs micromamba on the PATH, to install Python." >&2; exit 1; }
	rm -rf build/newest
	micromamba create --quiet --yes --prefix "$(CURDIR)/build/newest" \
		--override-channels --channel conda-forge "$(NEWEST_PYTHON)"
	$(BIN)/uv pip install --quiet --python build/newest --editable ".[test-estimator]"
	@build/newest/bin/python -c "import platform, sklearn; \
		print('Python', platform.python_version(), 'and scikit-learn', sklearn.__version__)"
	build/newest/bin/python $(PYTEST) tests/estimator tests/pool/test_estimators.py

# The benchmarks' tests that need other libraries, such as AutoGluon and genoxide.
test-peers: build/benchmarks/installed
	build/benchmarks/bin/python -m pytest -m peers tests/test_benchmarks.py

# One script of benchmarks/, as in: make benchmark-race ARGS="--data DIR"
benchmark-%: build/benchmarks/installed
	build/benchmarks/bin/python benchmarks/$*.py $(ARGS)

benchmark-paper: build/benchmarks/weka-installed

lint: .venv/tools-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/docs-installed: .venv/installed
	$(INSTALL) --editable ".[docs]"
	touch $@

.venv/tools-installed: .venv/installed
	$(INSTALL) --editable ".[test,lint]"
	touch $@

# An environment of its own, since AutoGluon holds pandas and pyarrow back.
build/benchmarks/installed: .venv/tools-installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/benchmarks
	$(BIN)/uv pip install --quiet --python build/benchmarks --editable ".[benchmarks]" \
		pytest pytest-timeout
	touch $@

build/benchmarks/weka-installed: build/benchmarks/installed
	$(BIN)/uv pip install --quiet --python build/benchmarks --editable ".[benchmarks,weka]"
	touch $@
