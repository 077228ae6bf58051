"""Wires the services together in one process: for a scan, or for live cameras."""
