# The services in processes of their own, on a real Kafka, Triton and Postgres. Linux x86-64.
CLUSTER_CONFIG ?= examples/demo.yaml

.PHONY: cluster-tools cluster test-cluster

cluster-tools: .venv/.on-$(TORCH) tools
	PYTHON=$(BIN)/python .ci/install-cluster-tools $(TOOLS)

cluster: install cluster-tools
	exec $(BIN)/python -m cuewatch_cluster.local $(CLUSTER_CONFIG) --tools $(TOOLS)

test-cluster: install cluster-tools
	$(BIN)/python -m pytest tests/cluster
