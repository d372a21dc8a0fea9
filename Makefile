# Shortcuts over CMake. Each installs the Debian packages that it lacks.
BUILD ?= build/release
PREFIX ?= /usr/local
CMAKE_FLAGS ?=

.PHONY: all configure demo test install site

all: configure
	cmake --build $(BUILD)

configure:
	scripts/install-packages
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

demo: configure
	cmake --build $(BUILD) --target cupric_heat cupric_cli
	$(BUILD)/bin/cupric toolkit install --if-needed
	$(BUILD)/examples/cupric_heat

test: all
	$(BUILD)/bin/cupric toolkit install --if-needed
	ctest --test-dir $(BUILD) --parallel $$(nproc) --output-on-failure --no-tests=error

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

site:
	scripts/install-packages --site
	rm -rf build/pages
	scripts/site/pages.py build/pages
	mkdocs build --quiet --config-file scripts/site/mkdocs.yml
