# make                        the demo: set-up, generated data, three stages, evaluation
# make stage1 stage2 stage3   [DATA=x.h5] [RUN=dir] [PRESET=name] [FLAGS=...]
# make bench                  [MESHES=dir] [FLAGS=...]: the ops beside their peers
# make gpu-check              tests and times the GPU, and writes gpu-check.md
# make shipped                [SHAPES=dir]: remakes the weights in the package
# make test, make lint, make tensorboard

VENV := $(or $(VIRTUAL_ENV),$(CONDA_PREFIX),.venv)
# The Python that creates .venv.
PYTHON ?= python3

comma := ,
quote = '$(subst ','\'',$(1))'
flag = $(if $(2),--$(1)=$(call quote,$(2)))
python := $(call quote,$(VENV)/bin/python)
installed := $(call quote,$(VENV)/.ssl-net-installed)
extras := dev$(shell nvidia-smi -L >/dev/null 2>&1 && echo ,cuda)

# Without DATA, a run that exists keeps its own data, and a new one gets the demo's.
DEMO_DATA := data/procedural.h5
DEMO_SHAPES ?= 650
ifeq ($(DATA)$(if $(RUN),$(shell test -f $(call quote,$(RUN)/run.json) && echo exists)),)
override DATA := $(DEMO_DATA)
endif
ifeq ($(DATA),$(DEMO_DATA))
PRESET ?= quick
data := $(DEMO_DATA)
endif

.PHONY: demo setup ops stage1 stage2 stage3 shipped bench gpu-check test lint tensorboard
.NOTPARALLEL:

demo: ops stage1 stage2 stage3
	@$(python) experiments/eval_shapenet.py $(call flag,run_dir,$(RUN))

setup:
	@test -x $(python) || $(PYTHON) -m venv $(call quote,$(VENV))
	@cmp -s pyproject.toml $(installed) || { \
		echo Installing ssl-net[$(extras)] into $(call quote,$(VENV)) && \
		$(python) -m pip install --quiet --editable '.[$(extras)]' && \
		cp pyproject.toml $(installed); }

ops: setup
	@$(python) -m ssl_net build

$(DEMO_DATA): | setup
	@$(python) -m ssl_net prepare --procedural=$(DEMO_SHAPES) --out=$@

stage1 stage2 stage3: $(data) | setup
	@$(python) experiments/train_$@.py $(call flag,data,$(DATA)) $(call flag,run_dir,$(RUN)) \
		$(call flag,preset,$(PRESET)) $(FLAGS)

# It holds open-shapes/, extra-shapes/ and everyday-shapes/.
SHAPES ?= ../shared/data
furniture = $(call flag,meshes,$(SHAPES)/open-shapes$(comma)$(SHAPES)/extra-shapes)

shipped: ops
	@$(python) experiments/prepare_mixture.py --out=data/mixture.h5 $(furniture)
	@$(python) -m ssl_net train --data=data/mixture.h5 --preset=plus $(FLAGS)
	@$(python) experiments/prepare_mixture.py --out=data/everyday.h5 $(furniture) \
		$(call flag,things,$(SHAPES)/everyday-shapes)
	@$(python) -m ssl_net train --data=data/everyday.h5 --preset=plus+everyday \
		--init_from=runs/mixture-plus $(FLAGS)
	@$(python) experiments/pack_weights.py --run_dir=runs/everyday-plus+everyday --out=ssl_net/shipped

bench: ops
	@$(python) -m pip install --quiet --editable '.[bench]'
	@$(python) benchmarks/cpu_ops.py $(call flag,meshes,$(MESHES)) $(FLAGS)

gpu-check: ops
	@$(python) benchmarks/gpu_check.py

test: ops
	$(python) -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: setup
	$(python) -m ruff check .
	$(python) -m ruff format --check .
	$(python) -m mypy

tensorboard: setup
	@$(python) -m ssl_net tensorboard $(call flag,run_dir,$(RUN)) $(FLAGS)
