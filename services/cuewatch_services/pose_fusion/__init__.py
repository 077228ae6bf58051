"""Reads each person's body: landmarks, posture, falls and faces."""
