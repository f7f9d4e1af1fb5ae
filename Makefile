# Every target installs what it needs first, and says so.
#
#   make demo      sample a hierarchical model, beside pm.sample
#   make test      the C++ and Python tests             (PYTEST="-m slow" for the long sweeps)
#   make sanitize  the C++ tests under ASan and UBSan, then TSan   (SANITIZE=thread for one)
#   make lint      formatting, clang-tidy, ruff, mypy   (`make format` mends what it can)
#   make bench     the models beside their peers        (BENCH="operations" for single operations)
#   make install   the C++ library and its headers      (PREFIX=/usr/local)
#   make wheel     a Python wheel in dist/
#   make clean     remove what was built, and keep .venv

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PYTEST ?= -m "not slow"
BENCH ?= models
SANITIZE ?= address,undefined thread

BIN := $(CURDIR)/.venv/bin
ENVIRONMENT := .venv/.installed

# These expand when a recipe runs, which is after the set-up has installed the tools.
first_of = $(firstword $(foreach tool,$(1),$(shell command -v $(tool))))
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
CLANG_FORMAT = $(call first_of,clang-format-19 clang-format)
CLANG_TIDY = $(call first_of,clang-tidy-22 clang-tidy-19 clang-tidy)
# Clang builds the project faster than GCC. CC and CXX choose another compiler.
ifeq ($(origin CXX),default)
CC = $(call first_of,clang-19 cc)
CXX = $(call first_of,clang++-19 c++)
LDFLAGS += $(if $(call first_of,ld.lld-19),-fuse-ld=lld-19)
endif
TOOLCHAIN = CC="$(CC)" CXX="$(CXX)" LDFLAGS="$(LDFLAGS)" CMAKE_GENERATOR=Ninja \
            CMAKE_CXX_COMPILER_LAUNCHER="$(call first_of,ccache)"

.PHONY: build build-tests demo test sanitize lint format bench install wheel clean system linters
.NOTPARALLEL:

build: $(BUILD)/build.ninja
	cmake --build $(BUILD) -j $(JOBS)

build-tests: build
	cmake --build $(BUILD) -j $(JOBS) --target tenfold_tests

demo: build
	"$(BIN)/python" examples/demo.py

test: build-tests
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error
	TENFOLD_MLX_WHEELS="$(abspath $(BUILD))/mlx" \
	  "$(BIN)/pytest" -n $(JOBS) --maxprocesses 8 --dist worksteal $(PYTEST)

# Tests ask for more memory than there is, and fork. LLVM's libraries are not instrumented, so they
# would not undo the poisoning that its headers do.
sanitize: export ASAN_OPTIONS = allocator_may_return_null=1:allow_user_poisoning=0
sanitize: export TSAN_OPTIONS = allocator_may_return_null=1:die_after_fork=0
sanitize: export UBSAN_OPTIONS = print_stacktrace=1
sanitize: system
	set -e; for kind in $(SANITIZE); do \
	  folder=$(BUILD)/sanitize-$${kind%,*}; \
	  $(TOOLCHAIN) cmake -S . -B $$folder -DCMAKE_BUILD_TYPE=None -DTENFOLD_TESTS=ON \
	    -DTENFOLD_SANITIZE=$$kind; \
	  cmake --build $$folder -j $(JOBS) --target tenfold_tests; \
	  TENFOLD_FUZZ_COUNT=300 ctest --test-dir $$folder -j $(JOBS) --output-on-failure -E install; \
	done

lint: linters $(BUILD)/build.ninja
	@echo clang-format; $(CLANG_FORMAT) --dry-run --Werror $(call sources,'*.cpp' '*.h')
	"$(BIN)/ruff" format --check
	"$(BIN)/ruff" check
	"$(BIN)/mypy"
	@echo clang-tidy; echo $(call sources,'*.cpp') | xargs -n 1 -P $(JOBS) $(CLANG_TIDY) --quiet -p $(BUILD)

format: linters $(ENVIRONMENT)
	@$(CLANG_FORMAT) -i $(call sources,'*.cpp' '*.h')
	"$(BIN)/ruff" check --fix-only
	"$(BIN)/ruff" format

bench: build
	"$(BIN)/python" -m benchmarks $(BENCH) --json $(BUILD)/benchmarks.json

# A folder of its own, so that a C++ user needs no Python environment.
install: system
	$(TOOLCHAIN) cmake -S . -B $(BUILD)/library -DCMAKE_INSTALL_PREFIX="$(PREFIX)"
	cmake --build $(BUILD)/library -j $(JOBS) --target install

wheel: $(ENVIRONMENT)
	$(TOOLCHAIN) "$(BIN)/uv" build --wheel --no-build-isolation --python .venv

clean:
	rm -rf $(BUILD) dist
	find python \( -name '*.so' -o -name '*.so.*' -o -name '*.dylib' \) -delete

system:
	@scripts/setup-system.sh

linters:
	@scripts/setup-system.sh lint

$(ENVIRONMENT): pyproject.toml scripts/setup-python.sh | system
	@scripts/setup-python.sh
	@touch $@

# One folder serves the C++ tests and the Python modules.
$(BUILD)/build.ninja: $(ENVIRONMENT)
	$(TOOLCHAIN) cmake -S . -B $(BUILD) -DTENFOLD_PYTHON=ON -DTENFOLD_TESTS=ON -DTENFOLD_MLX=ON \
	  -DPython_EXECUTABLE="$(BIN)/python"
	@touch $@
