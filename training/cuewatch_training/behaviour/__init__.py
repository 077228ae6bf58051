"""Training of the behaviour service's models."""
