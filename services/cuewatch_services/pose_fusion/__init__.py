"""Reads each person's body: landmarks, posture, falls, faces and expressions."""
