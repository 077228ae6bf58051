"""Suspicion that builds over time (SPAN): actions read from tracks, and a score that they excite and time decays."""
