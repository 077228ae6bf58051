"""Reads each person's body and face: landmarks, posture, falls, and expression where it is switched on."""
