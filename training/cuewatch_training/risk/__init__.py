"""Plays footage through the real discriminator, to measure, explain and calibrate risk."""
