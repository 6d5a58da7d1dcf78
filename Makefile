# The front door. The work is in tools/ and CMakeLists.txt; docs/guides/install.md lists the settings.
export MOONCUBE_BUILD ?= build
MAKEFLAGS += --no-print-directory

.PHONY: build demo test fuzz lint format bench rock

build:
	@tools/setup build
	@tools/build "$(MOONCUBE_BUILD)"

demo: build
	@tools/lua examples/demo.lua "$(MOONCUBE_BUILD)/demo.stl"

test:
	@tools/setup build test
	@tools/test

SECONDS = 60
fuzz: build
	@tools/setup test
	@FUZZ_SECONDS=$(SECONDS) tools/fuzz

lint:
	@tools/setup build lint
	@tools/lint

format:
	@tools/setup lint
	@tools/lint reformat

bench: build
	@tools/lua bench/run.lua $(ARGS)

rock:
	@tools/setup rock
	@tools/rock "$(MOONCUBE_BUILD)"
