"""The whole cluster on one machine, without containers, from the tools of `.ci/install-cluster-tools`."""
