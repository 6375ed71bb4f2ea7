# The work is done by CMake and scripts/. Every target but `all` and `install` installs what it lacks.
.PHONY: all install package demo test test-quick lint format bench clean
.NOTPARALLEL:

all:
	@scripts/build

PREFIX ?= /usr/local
install:
	@scripts/build
	@DESTDIR="$(DESTDIR)" cmake --install build --prefix "$(PREFIX)"

# Leaves a wheel and a .deb in dist/.
package:
	@scripts/install build package
	@scripts/package

demo:
	@scripts/install build
	@scripts/build
	build/lakepack demo

test:
	@scripts/install build python spark servers package_tests sanitizers
	@scripts/test

test-quick:
	@scripts/install build python
	@scripts/test quick

lint:
	@scripts/install build python lint
	@scripts/lint

format:
	@scripts/install python lint
	@scripts/lint format

# For example: make bench BENCH="stream deletes --scale 0.1"
bench:
	@scripts/install build python spark servers
	@scripts/build
	@scripts/python -m bench $(BENCH)

clean:
	rm -rf build build-asan build-tsan build-wheel dist
