# Shortcuts over CMake. Each installs the Debian packages that it lacks.
# TARGET=windows or TARGET=aarch64 cross-builds, and runs under Wine or QEMU.
TARGET ?=
BUILD ?= build/$(or $(TARGET),release)
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
NATIVE_BUILD ?= build/release

.PHONY: all configure demo test short-test install site

ifeq ($(TARGET),)
prepare = scripts/install-packages
install_toolkit = $(BUILD)/bin/cupric toolkit install --if-needed
else ifeq ($(wildcard cmake/toolchains/$(TARGET).cmake),)
$(error TARGET is "$(TARGET)"; leave it out, or use one of: $(notdir $(wildcard scripts/targets/*)))
else
define prepare
scripts/install-packages
scripts/targets/$(TARGET)
cmake -S . -B $(NATIVE_BUILD) -G Ninja
cmake --build $(NATIVE_BUILD) --target cupric_embed
endef
target_flags = --toolchain $(abspath cmake/toolchains/$(TARGET).cmake) -DCUPRIC_HOST_EMBED=$(abspath $(NATIVE_BUILD))/bin/cupric-embed
with_environment = . build/targets/$(TARGET)/environment &&
run = $(with_environment) build/targets/$(TARGET)/run
suffix = $(if $(filter windows,$(TARGET)),.exe)
endif
ctest = $(with_environment) ctest --test-dir $(BUILD) --parallel $$(nproc) --output-on-failure --no-tests=error

all: configure
	cmake --build $(BUILD)

configure:
	$(prepare)
	cmake -S . -B $(BUILD) -G Ninja $(target_flags) $(CMAKE_FLAGS)

demo: configure
	cmake --build $(BUILD) --target cupric_heat cupric_cli
	$(install_toolkit)
	$(run) $(BUILD)/examples/cupric_heat$(suffix)

test: all
	$(install_toolkit)
	$(ctest)

short-test: configure
	cmake --build $(BUILD) --target short_form
	$(install_toolkit)
	$(ctest) --label-regex short

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

site:
	scripts/install-packages --site
	rm -rf build/pages
	scripts/site/pages.py build/pages
	mkdocs build --quiet --config-file scripts/site/mkdocs.yml
