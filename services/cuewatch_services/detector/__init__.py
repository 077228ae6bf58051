"""Finds and tracks persons and vehicles, and reads the cues that need the whole picture."""
