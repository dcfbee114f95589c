# Every target installs what it needs: system packages, a virtual environment and the build.

VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)
PIP := $(VENV)/bin/python -m pip install --quiet

NATIVE := CMakeLists.txt $(shell find cmake include src python/bindings -type f)
CXX_FILES := $(shell find include src python/bindings tests -name '*.h' -o -name '*.cpp')

.PHONY: run test sanitize lint format clean

run: $(VENV)/edgewise
	edgewise bench $(if $(GRAPH),"$(GRAPH)")

test: $(VENV)/edgewise $(VENV)/group-test cpp-tests-test
	pytest -q

sanitize: cpp-tests-sanitize

cpp-tests-%: $(VENV)/group-build
	scripts/system-packages libgtest-dev libgmock-dev libboost-context-dev
	cmake --preset $* --log-level=WARNING
	cmake --build build/$*
	ctest --test-dir build/$* --output-on-failure --parallel $(CMAKE_BUILD_PARALLEL_LEVEL)

lint: $(VENV)/edgewise $(VENV)/group-test $(VENV)/group-lint
	ruff format --check .
	ruff check .
	mypy
	clang-format --dry-run --Werror $(CXX_FILES)
	scripts/system-packages libgtest-dev libgmock-dev libboost-context-dev libomp-dev
	scripts/tidy

format: $(VENV)/group-lint
	ruff check --fix-only --quiet .
	ruff format .
	clang-format -i $(CXX_FILES)

clean:
	rm -rf build dist $(VENV)

$(VENV)/pyvenv.cfg:
	scripts/system-packages g++ libhwy-dev python3-dev python3-venv
	python3 -m venv $(VENV)
	$(PIP) 'pip>=25.1'

.PRECIOUS: $(VENV)/group-%
$(VENV)/group-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(PIP) --group $*
	touch $@

$(VENV)/edgewise: $(VENV)/group-build $(NATIVE)
	@echo "Building edgewise; the first time takes a few minutes."
	$(PIP) --no-build-isolation --editable .
	touch $@
