# The work is done by CMake and scripts/. Every target but the first installs what it lacks.
.PHONY: all demo test test-quick lint format bench clean
.NOTPARALLEL:

all:
	@scripts/build

demo:
	@scripts/install build
	@scripts/build
	build/lakepack demo

test:
	@scripts/install build python spark servers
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
	rm -rf build build-asan build-tsan
