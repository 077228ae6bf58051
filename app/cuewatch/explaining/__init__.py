"""The global report on what drives risk."""
