PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# A module with a .pxd beside it is compiled, and must be again after each change.
TYPED := $(wildcard dgm_cli/*/*.pxd)
BUILT_FROM := pyproject.toml setup.py $(TYPED) $(wildcard $(TYPED:.pxd=.py) dgm_cli/kernels/*.pyx)

# The tests start the command hundreds of times, and each module is compiled when first imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-packaging lint reference bench fuzz clean

demo: $(VENV)/.has-dgm
	@PATH="$(BIN):$$PATH" sh sample_corpora/demo.sh

test: $(VENV)/.has-test
	"$(BIN)/pytest" -n auto --dist loadfile -m "not slow and not packaging"

test-slow: $(VENV)/.has-test
	"$(BIN)/pytest" -n auto --dist loadfile -m slow

test-packaging: $(VENV)/.has-test
	"$(BIN)/pytest" -n auto -m packaging

lint: $(VENV)/.has-lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-logo

reference: $(VENV)/.has-dgm
	"$(BIN)/python" -m tests.docs.reference > docs/commands.md

bench: $(VENV)/.has-test
	"$(BIN)/python" -m tests.benchmarks $(ONLY)

fuzz: $(VENV)/.has-fuzz
	"$(BIN)/python" -m tests.fuzz $(FUZZ_SECONDS)

clean:
	rm -rf "$(VENV)" build dist *.egg-info dgm_cli/*/*.so

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv "$(VENV)"

$(VENV)/.has-dgm: $(BUILT_FROM) | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --quiet --editable .
	@touch $@

# Each of the other marks stands for the extra of that name.
$(VENV)/.has-%: $(BUILT_FROM) | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --quiet --no-compile --editable ".[$*]"
	@touch $@ $(VENV)/.has-dgm
