"""Trains the modulator of the suspicion score, from score curves or clip labels."""
