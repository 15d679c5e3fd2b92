# `make demo` and `make test` each set up .venv first. PYTHON=... chooses the interpreter.
VENV := .venv
BIN := $(VENV)/bin
PINS := constraints.txt
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
# In the order of collection, so that the last to start are short ones.
PYTEST := $(BIN)/pytest --dist loadgroup --no-loadscope-reorder

# The tests start hundreds of processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint setup gazebo mutants clean
.DELETE_ON_ERROR:

demo: $(VENV)/.demo
	$(BIN)/sim2real run --backend pybullet --course standard --record $(RUN)

# Three processes fill two cores, since some tests mostly wait, as for Gazebo to start.
test: lint
	$(PYTEST) -n 2 test/safety --cov=sim2real.safety --cov-branch \
		--cov-fail-under=100 --cov-report=term-missing:skip-covered
	$(PYTEST) -n 3 --ignore=test/safety -m "not slow"

# The long trials of whole graphs, and those of MuJoCo Warp, whose kernels must be compiled.
test-slow: $(VENV)/.gpu
	$(PYTEST) -n 2 -m slow

lint: $(VENV)/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Everything, for training, importing and evaluating.
setup: $(VENV)/.all

# Gazebo Harmonic from conda-forge, about 3 GB.
gazebo: .gazebo

.gazebo:
	@conda=$$(command -v micromamba || command -v mamba || command -v conda) || \
		{ echo "Gazebo comes from conda-forge: install micromamba first." >&2; exit 2; }; \
	set -x; "$$conda" create -y -q -p "$(CURDIR)/.gazebo" --override-channels -c conda-forge \
		python=3.11 gz-sim8 gz-math7-python sdformat14-python || { rm -rf .gazebo; exit 1; }

mutants: $(VENV)/.all
	$(BIN)/python tools/mutate.py

clean:
	rm -rf $(VENV) build dist src/*.egg-info

$(VENV)/.demo: setup.py $(PINS)
	PYTHON="$(PYTHON)" sh tools/setup-venv.sh $(VENV) pybullet
	@touch $@

$(VENV)/.all: setup.py $(PINS)
	PYTHON="$(PYTHON)" sh tools/setup-venv.sh $(VENV) pybullet,go2,so101,crazyflie,panda,leap,train,report,video,lerobot,view,dev
	@touch $@ $(VENV)/.demo

$(VENV)/.gpu: $(VENV)/.all
	PYTHON="$(PYTHON)" sh tools/setup-venv.sh $(VENV) gpu
	@touch $@
