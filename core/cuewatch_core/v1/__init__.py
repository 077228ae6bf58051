"""Generated from proto/cuewatch/v1 by `make proto`."""
