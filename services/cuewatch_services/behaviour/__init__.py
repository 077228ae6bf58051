"""Reads what a short window of video shows."""
