"""Training for the scene service: the crash model and the object graph."""
