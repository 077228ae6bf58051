"""Runs each service in a process of its own, on Kafka and Triton."""
