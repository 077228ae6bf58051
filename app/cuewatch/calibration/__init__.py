"""Fits cue sensitivities to a budget of false incidents."""
