"""The seam between services and the neural networks that they run."""
