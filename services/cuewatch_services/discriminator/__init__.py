"""Joins cues, fuses them into risk, explains it, and opens and closes incidents."""
