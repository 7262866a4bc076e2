# Every target does its own set-up in a local virtual environment, and recompiles kernels that have changed.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
EXAMPLES ?= 100
TESTS ?= tests/kernels
export PATH := $(BIN):$(PATH)

.PHONY: demo test test-checked test-sanitize lint bench doc model kernels clean

demo: $(VENV)/with-plot kernels
	$(BIN)/python examples/demo.py

test: $(VENV)/with-test kernels
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=logical --maxprocesses=4 --dist=worksteal

# The kernel tests on a separate copy of the package, built with bounds checks or with sanitizers.
test-sanitize: RUNTIME = ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)"
test-checked test-sanitize: test-%: $(VENV)/with-test
	rm -rf build/$*/lib/tests
	find build/$*/lib -name '*.py' -delete 2>/dev/null || true
	SKLEARN_AREASCALE_BUILD=$* $(BIN)/python setup.py --quiet build --build-lib build/$*/lib
	cp -R tests build/$*/lib/
	cd build/$*/lib && EXAMPLES_PER_PROPERTY=$(EXAMPLES) $(RUNTIME) $(BIN)/python -m pytest --capture=sys $(TESTS)

lint: $(VENV)/with-lint $(VENV)/with-test kernels
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint $$(find sklearn_areascale/_kernels -name '*.pyx' -o -name '*.pxd')
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml sklearn_areascale._kernels

bench: $(VENV)/with-bench kernels
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.scaling

doc: $(VENV)/with-doc kernels
	$(BIN)/python -m sphinx -W --keep-going -b html doc doc/_build/html

# The object finder's networks, from generated scenes alone.
model: $(VENV)/with-plot kernels
	$(BIN)/python -m training

kernels: $(VENV)/created
	$(BIN)/python setup.py --quiet build_ext --inplace

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip setuptools Cython
	touch $@

# The kernels come first, so that the install finds them compiled.
$(VENV)/with-%: pyproject.toml | kernels
	$(BIN)/python -m pip install --quiet --no-build-isolation --editable '.[$*]'
	touch $@

clean:
	rm -rf build dist *.egg-info doc/_build doc/auto_examples doc/generated
	find sklearn_areascale -name '*.so' -delete
