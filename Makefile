# Every target installs what it needs: system packages, a virtual environment and the build.

VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)
# The Python extension and the C++ tests compile the same library.
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache || (command -v apt-get >/dev/null && echo ccache))
PIP := $(VENV)/bin/python -m pip install --quiet
TEST_PACKAGES := libgtest-dev libgmock-dev libboost-context-dev
CLANG_PACKAGES := clang-16 libclang-rt-16-dev libomp-16-dev

NATIVE := CMakeLists.txt $(shell find cmake include src python/bindings -type f)
CXX_FILES := $(shell find include src python/bindings tests bench -name '*.h' -o -name '*.cpp' -o -name '*.c')

.PHONY: run bench-cpp test outside sanitize aarch64 gpu-build gpu-kit gpu-check wheel lint format clean

run: $(VENV)/edgewise
	edgewise bench $(if $(GRAPH),"$(GRAPH)")

# Leaves its results beside those of bench/race.py.
bench-cpp: $(VENV)/group-build
	cmake --preset bench --log-level=WARNING
	cmake --build build/bench
	mkdir -p build/race
	build/bench/bench/cpp/bench_speed >build/race/cpp_speed.jsonl
	build/bench/bench/cpp/bench_scaling >build/race/cpp_scaling.jsonl

test: $(VENV)/edgewise $(VENV)/group-test cpp-tests-test outside
	pytest -q

# Installs the library, and builds a user's project against it.
outside: cpp-tests-test $(VENV)/group-test
	scripts/system-packages pkg-config
	cmake --install build/test --prefix build/prefix >/dev/null
	cmake -S tests/outside -B build/outside -G Ninja --log-level=ERROR -Wno-dev -DCMAKE_PREFIX_PATH="$(CURDIR)/build/prefix;$$(python -c 'import torch; print(torch.utils.cmake_prefix_path)')"
	cmake --build build/outside
	ctest --test-dir build/outside --output-on-failure

sanitize:
	scripts/system-packages $(CLANG_PACKAGES)
	$(MAKE) cpp-tests-sanitize

aarch64:
	dpkg --print-foreign-architectures | grep -q arm64 || dpkg --add-architecture arm64
	scripts/system-packages g++-aarch64-linux-gnu qemu-user $(addsuffix :arm64,libhwy-dev libgomp1 $(TEST_PACKAGES))
	$(MAKE) cpp-tests-aarch64

cpp-tests-%: $(VENV)/group-build
	scripts/system-packages $(TEST_PACKAGES)
	cmake --preset $* --log-level=WARNING
	cmake --build build/$* -- -k 0
	ctest --test-dir build/$* --output-on-failure --parallel $(CMAKE_BUILD_PARALLEL_LEVEL)

# Compiles and links both GPU backends, and fails if a kernel spills registers. It needs nvcc.
gpu-build: $(VENV)/group-build
	scripts/system-packages $(TEST_PACKAGES) hipcc librocprim-dev
	rm -rf build/gpu
	cmake --preset gpu --log-level=WARNING
	cmake --build build/gpu --target edgewise_cuda edgewise_hip >build/gpu/log 2>&1 || { grep -A3 error build/gpu/log; false; }
	scripts/gpu-report <build/gpu/log

gpu-kit: $(VENV)/group-build
	scripts/system-packages $(TEST_PACKAGES)
	scripts/gpu-kit

gpu-check:
	test -d build/gpu-kit || $(MAKE) gpu-kit
	scripts/gpu-check

wheel: $(VENV)/group-wheel
	scripts/wheel

lint: $(VENV)/group-build $(VENV)/group-test $(VENV)/group-lint
	$(PIP) numpy scipy rich
	ruff format --check .
	ruff check .
	mypy
	clang-format --dry-run --Werror $(CXX_FILES)
	scripts/system-packages $(TEST_PACKAGES) $(CLANG_PACKAGES) libamdhip64-dev
	scripts/tidy

format: $(VENV)/group-lint
	ruff check --fix-only --quiet .
	ruff format .
	clang-format -i $(CXX_FILES)

clean:
	rm -rf build dist $(VENV)

$(VENV)/ready:
	scripts/system-packages g++ ccache libhwy-dev python3-dev python3-venv
	python3 -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	touch $@

.PRECIOUS: $(VENV)/group-%
$(VENV)/group-%: pyproject.toml | $(VENV)/ready
	$(PIP) --group $*
	touch $@

$(VENV)/edgewise: $(VENV)/group-build $(NATIVE)
	@echo "Building edgewise; the first time takes a few minutes."
	$(PIP) --no-build-isolation --editable .
	touch $@
