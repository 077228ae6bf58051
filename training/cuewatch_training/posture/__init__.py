"""Training and comparison of the posture model's branches."""
