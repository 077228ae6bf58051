"""The analysis services, and their wiring in one process."""
