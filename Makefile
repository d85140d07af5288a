# Each target sets up what it needs in .venv, at the versions in constraints.txt.
PYTHON ?= python3
RIG_PYTHON ?= python3.10
BIN := .venv/bin
# Compiling every module ahead of time would double the time of an install. So Python must be
# free to keep what it compiles, or every start would take seconds longer.
unexport PYTHONDONTWRITEBYTECODE
PIP_INSTALL := -m pip install --quiet --no-compile --constraint constraints.txt
INSTALL := $(BIN)/python $(PIP_INSTALL)
# ROS's wheels must never meet a real ROS, so they get a venv of their own, and a clean shell.
ROS_PYTHON := env -u PYTHONPATH -u AMENT_PREFIX_PATH -u LD_LIBRARY_PATH -u RMW_IMPLEMENTATION \
	.venv-ros/bin/python

.PHONY: demo test test-core test-ros test-rig lint bench soak figures pins
.NOTPARALLEL:

demo: .venv/has-product
	$(BIN)/rock-perception demo --out out/demo-$$(date +%Y%m%d-%H%M%S)

test: test-core test-ros

test-core: .venv/has-train .venv/has-test
	$(BIN)/python -m pytest --ignore test/ros

# The nodes, on real rclpy and Fast DDS. It needs Linux on x86-64, a C++ compiler and Python.h.
test-ros: .venv-ros/has-messages
	$(ROS_PYTHON) -m pytest test/ros

# The core tests again, on an installed wheel, with what docs/rig.md installs on Humble.
test-rig: .venv-rig/has-test
	rm -rf build
	.venv-rig/bin/pip install --quiet --no-compile --no-deps --force-reinstall .
	.venv-rig/bin/pytest --ignore test/ros

lint: .venv/has-train .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Speed takes minutes. Every other figure takes about three hours in all.
bench: .venv/has-train .venv-ros/has-messages
	for name in stages replay live_graph accumulator_node commands; do \
		$(ROS_PYTHON) benchmarks/$$name.py || exit; \
	done

soak: .venv-ros/has-messages
	$(ROS_PYTHON) benchmarks/soak.py

figures: .venv/has-train
	for name in accuracy hard_cases drill_sites calibration clocks_and_drift labelling; do \
		$(BIN)/python benchmarks/$$name.py || exit; \
	done
	$(BIN)/python benchmarks/teaching.py out/teaching

# After a change to setup.py's lists. It needs uv. Torch pins its own GPU libraries.
pins:
	uv pip compile setup.py --quiet --all-extras --universal --python-version 3.10 \
		--no-header --no-annotate --output-file constraints.txt
	sed -i -E '/^(nvidia-|cuda-|triton)/d' constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-product: setup.py constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/has-train .venv/has-test .venv/has-lint: .venv/has-%: .venv/has-product
	$(INSTALL) --editable '.[$*]'
	touch $@

# Humble's cv_bridge needs NumPy 1, and later OpenCV wheels need NumPy 2.
.venv-rig/has-test: setup.py constraints.txt
	$(RIG_PYTHON) -m venv .venv-rig
	grep -vE '^(numpy|opencv)' constraints.txt > .venv-rig/constraints.txt
	.venv-rig/bin/pip install --quiet --no-compile --constraint .venv-rig/constraints.txt \
		'numpy<2' 'opencv-python-headless<4.12' '.[test]'
	touch $@

# It borrows everything else from .venv.
.venv-ros/has-messages: .venv/has-test test/ros/requirements.txt test/ros/build_messages.py \
		$(wildcard test/ros/messages/*/msg/*)
	$(BIN)/python -m venv .venv-ros
	for site in .venv-ros/lib/*/site-packages; do \
		echo "import site; site.addsitedir('$(CURDIR)/.venv/$${site#*/}')" > $$site/borrowed.pth; \
	done
	$(ROS_PYTHON) $(PIP_INSTALL) --requirement test/ros/requirements.txt
	$(ROS_PYTHON) test/ros/build_messages.py
	touch $@
