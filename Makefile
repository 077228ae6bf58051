WINDOWS := $(filter Windows_NT,$(OS))
LINUX := $(if $(WINDOWS),,$(filter Linux,$(shell uname)))
PYTHON ?= $(if $(WINDOWS),python,python3)
SCRIPTS := $(if $(WINDOWS),Scripts,bin)
BIN := .venv/$(SCRIPTS)
TOOLS := .tools
GENERATED := core/cuewatch_core/v1
WEIGHTS := core/cuewatch_core/weights
SAMPLE := out/vtest.avi
INSTALLER := $(TOOLS)/installer/$(SCRIPTS)
export PATH := $(CURDIR)/$(TOOLS)/$(if $(WINDOWS),Library/)bin:$(PATH)
export UV := $(INSTALLER)/uv
export CONDA_ENV := $(INSTALLER)/python .ci/conda_env.py
export UV_HTTP_TIMEOUT ?= 180
# On Linux, PyPI's torch brings 4 GB of CUDA. Elsewhere it is a CPU build already.
TORCH ?= $(if $(LINUX),conda-forge,pypi)

.PHONY: install models demo test test-slow lint check-wheel tools proto generated check-proto weights bench soak

install: .venv/.whole

$(TOOLS)/installer/.whole:
	$(PYTHON) -m venv --clear $(@D)
	$(INSTALLER)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv py-rattler
	touch $@

ifeq ($(TORCH),pypi)
.venv/.on-pypi: | $(TOOLS)/installer/.whole
	$(PYTHON) -m venv --clear --without-pip .venv
	touch $@
else
EXCLUDES := --excludes .ci/cpu-torch.txt
.venv/.on-conda-forge: constraints.txt | $(TOOLS)/installer/.whole
	$(CONDA_ENV) $(TOOLS)/python "python 3.12.*" "pytorch ==$(call pinned,torch) cpu_generic*" "torchvision ==$(call pinned,torchvision) cpu*"
	$(TOOLS)/python/bin/python -m venv --clear --without-pip --system-site-packages .venv
	touch $@
endif

pinned = $(shell sed -n 's/^$(1)==//p' constraints.txt)
PIP_INSTALL = $(UV) pip install --python .venv --constraints constraints.txt $(EXCLUDES) --editable

.venv/.runs: .venv/.on-$(TORCH) pyproject.toml hatch_build.py constraints.txt
	$(PIP_INSTALL) . --compile-bytecode
	touch $@

.venv/.whole: .venv/.runs
	$(PIP_INSTALL) ".[dev,ultralytics]"
	touch $@

tools: $(TOOLS)/.whole $(TOOLS)/oidc-provider/.whole

$(TOOLS)/oidc-provider/.whole: | $(TOOLS)/installer/.whole
	$(CONDA_ENV) $(@D) "nodejs 24.*"
	cd $(@D) && PATH="$$PWD/bin:$$PWD:$$PATH" npm install --prefix provider --silent --no-audit --no-fund --no-update-notifier --ignore-scripts oidc-provider@9.16.1
	touch $@

$(TOOLS)/.whole: | $(TOOLS)/installer/.whole
	$(CONDA_ENV) $(TOOLS) buf mediamtx postgresql $(if $(WINDOWS),,pgvector) $(if $(LINUX),mosquitto strace)
	touch $@

models: .venv/.runs
	$(BIN)/cuewatch models prepare

ifdef VIDEO
demo: .venv/.runs
	$(BIN)/cuewatch scan --out out -- "$(VIDEO)"
else
demo: .venv/.runs $(SAMPLE)
	$(BIN)/cuewatch scan $(SAMPLE) --config examples/demo.yaml --out out
endif

$(SAMPLE): | .venv/.runs
	$(BIN)/python examples/fetch_sample.py $@

PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --ignore tests/cluster --ignore tests/kubernetes

test: install tools models
	$(PYTEST) -m "not slow"

# Many of these wait for a camera or a browser, so a third process keeps two cores busy.
test-slow: install tools models
	$(PYTEST) -m slow --numprocesses 3

check-wheel: $(SAMPLE)
	.ci/check-wheel $(SAMPLE)

lint: install tools check-proto
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	buf lint
	.ci/check-proto-compatibility

# protoc names modules after the proto package, and `cuewatch` is the application's.
generated: install
	rm -rf build/proto && mkdir -p build/proto/v1
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=build/proto --pyi_out=build/proto proto/cuewatch/v1/*.proto
	for file in build/proto/cuewatch/v1/*; do \
	  sed -e 's/^from cuewatch\.v1 /from cuewatch_core.v1 /' -e "s/, 'cuewatch\.v1\./, 'cuewatch_core.v1./" $$file \
	    > build/proto/v1/$${file##*/}; \
	done

proto: generated
	cp build/proto/v1/* $(GENERATED)

check-proto: generated
	diff --exclude __init__.py --exclude __pycache__ build/proto/v1 $(GENERATED)

bench: install $(SAMPLE)
	$(BIN)/python -m benchmarks.fleet.cost $(SAMPLE)
	$(BIN)/python -m benchmarks.scan $(SAMPLE) examples/demo.yaml

soak: install tools $(SAMPLE)
	$(BIN)/python -m benchmarks.soak $(SAMPLE) $(if $(MINUTES),--minutes $(MINUTES))

# The weights in use have learned from this data, which flatters them, so the comparison must not decide.
# Fusion comes last: it learns from the other models' out-of-fold scores.
# They are replaced only at the end, so that a failure leaves no mixture, and the manifests name a clean commit.
BUILT := build/weights
TRAIN = $(BIN)/cuewatch train --force --out $(BUILT)
weights: install
	@test -d "$(CUEWATCH_DATA)" -a -e "$(FER2013)" || { echo "usage: make weights CUEWATCH_DATA=DIR FER2013=fer2013.csv" >&2; exit 2; }
	$(BIN)/python examples/fetch_footage.py "$(CUEWATCH_DATA)"
	rm -rf $(BUILT)
	for name in int8 tracking prompt left-object; do $(BIN)/cuewatch eval --out $(BUILT) $$name "$(CUEWATCH_DATA)" || exit; done
	for name in behaviour weapon fire smoke fall posture crash scene suspicion; do \
	  $(TRAIN) $$name "$(CUEWATCH_DATA)" || exit; \
	done
	awk 'NR == 1 || NR % 3 == 0' "$(CUEWATCH_DATA)/video/manifest.csv" > "$(CUEWATCH_DATA)/video/third.csv"
	for name in anomaly-sequence posture-dcnn; do $(TRAIN) $$name "$(CUEWATCH_DATA)/video/third.csv" || exit; done
	for name in expression expression-dcnn; do $(TRAIN) $$name "$(FER2013)" || exit; done
	$(TRAIN) fusion "$(CUEWATCH_DATA)" --config benchmarks/discriminator_cues.yaml
	ls $(addprefix $(BUILT)/,$(notdir $(wildcard $(WEIGHTS)/*.npz)))
	cp $(BUILT)/*.npz $(BUILT)/*.manifest.json $(WEIGHTS)

-include cluster.mk
