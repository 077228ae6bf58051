"""Trains FAD on out-of-fold cues and a written policy, and measures it beside its baselines."""
