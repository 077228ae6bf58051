PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)
TOOLS := .tools
GENERATED := core/cuewatch_core/v1
WEIGHTS := core/cuewatch_core/weights
SAMPLE := out/vtest.avi
export PATH := $(CURDIR)/$(TOOLS)/bin:$(PATH)

.PHONY: install demo test test-slow lint tools proto generated check-proto weights bench soak

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev,ultralytics]"
	$(BIN)/python -c "open('$@', 'w')"

ifdef VIDEO
demo: install
	$(BIN)/cuewatch scan --out out -- "$(VIDEO)"
else
demo: install $(SAMPLE)
	$(BIN)/cuewatch scan $(SAMPLE) --config examples/demo.yaml --out out
endif

$(SAMPLE): | install
	$(BIN)/python examples/fetch_sample.py $@

test: install
	$(BIN)/python -m pytest -m "not slow" --ignore tests/cluster

test-slow: install tools
	$(BIN)/python -m pytest -m slow --ignore tests/cluster

lint: install tools check-proto
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	buf lint
	.ci/check-proto-compatibility

tools: $(TOOLS)/bin/buf

$(TOOLS)/bin/buf:
	micromamba create --yes --quiet --prefix $(CURDIR)/$(TOOLS) --override-channels --channel conda-forge buf mediamtx postgresql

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
	$(BIN)/python benchmarks/scan.py $(SAMPLE) examples/demo.yaml

soak: install tools $(SAMPLE)
	$(BIN)/python -m benchmarks.soak $(SAMPLE) $(if $(MINUTES),--minutes $(MINUTES))

# Fusion comes last: it learns from the other models' out-of-fold scores.
weights: install
	for name in behaviour weapon fire fall posture crash scene suspicion; do \
	  $(BIN)/cuewatch train $$name "$(CUEWATCH_DATA)" --out $(WEIGHTS) || exit; \
	done
	$(BIN)/cuewatch train expression "$(FER2013)" --out $(WEIGHTS)
	$(BIN)/cuewatch train fusion "$(CUEWATCH_DATA)" --out $(WEIGHTS) --config benchmarks/discriminator_cues.yaml

-include cluster.mk
