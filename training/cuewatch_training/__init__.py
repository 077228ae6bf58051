"""Data sets, training, evaluation and export: the only package that imports torch."""

import cuewatch_core  # noqa: F401  (silences usage reports before any model library loads)
