# A front for CMake. `make demo` and `make test` each work alone on a fresh machine.
BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 600
MAKEFLAGS += --no-print-directory
CTEST = ctest --test-dir $(BUILD) --output-on-failure --no-tests=error

.PHONY: all install deb demo tests test test-sanitized test-threads test-services test-kernels \
	test-install fuzz clean

all:
	@scripts/packages.sh build
	@cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD) -j $(JOBS) --target ponder_command ponder manual

# Installing needs the rights to the prefix, which building does not: `make && sudo make install`.
install:
	cmake --install $(BUILD)

deb: all
	@scripts/packages.sh deb
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

demo: all
	@scripts/demo.sh $(BUILD)

tests:
	@scripts/packages.sh build test
	@cmake -S . -B $(BUILD) --log-level=WARNING -DPONDER_TESTS=ON $(CMAKE_FLAGS)
	@cmake --build $(BUILD) -j $(JOBS)

# The tests on real models download them first: about 850 MB, once.
test: tests
	$(CTEST) -L unit -j $(JOBS)
	$(CTEST) -L real

test-sanitized:
	@$(MAKE) tests BUILD=$(BUILD)/sanitized \
		CMAKE_FLAGS="-DPONDER_SANITIZE=address,undefined $(CMAKE_FLAGS)"
	ctest --test-dir $(BUILD)/sanitized --output-on-failure --no-tests=error -L unit -j $(JOBS)

# The tests in which threads share most, under ThreadSanitizer.
test-threads:
	@scripts/packages.sh build test
	@tests/threads/run.sh $(BUILD)/threads $(JOBS) $(CMAKE_FLAGS)

# Each fuzz target in turn, for FUZZ_SECONDS.
fuzz:
	@BUILD=$(BUILD) JOBS=$(JOBS) scripts/fuzz.sh $(FUZZ_SECONDS)

# Real servers and clients. Their scripts install them, some from conda-forge with micromamba.
test-services: tests
	@scripts/packages.sh services
	@set -e; for setup in tests/services/setup_*.sh; do $$setup; done
	$(CTEST) -L services

# The kernels that this processor may lack, on emulated ones.
test-kernels:
	@scripts/packages.sh cross
	@tests/cross/run.sh $(BUILD)/cross

# A clone of the last commit: built, installed, packaged, and run from outside the checkout.
test-install:
	@scripts/packages.sh build deb install
	@scripts/check_install.sh

clean:
	rm -rf $(BUILD)
