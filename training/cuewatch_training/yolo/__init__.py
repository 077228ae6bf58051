"""Trains a YOLO detector through the Ultralytics extra."""
