"""Trains and measures the heads of the `weapon` and `fire` cues."""
