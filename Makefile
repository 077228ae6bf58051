PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)
GENERATED := core/cuewatch_core/v1

.PHONY: proto
proto:
	rm -rf build/proto && mkdir -p build/proto
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=build/proto --pyi_out=build/proto proto/cuewatch/v1/*.proto
	for file in build/proto/cuewatch/v1/*; do \
	  sed -e 's/^from cuewatch\.v1 /from cuewatch_core.v1 /' -e "s/, 'cuewatch\.v1\./, 'cuewatch_core.v1./" $$file > $(GENERATED)/$${file##*/}; done
