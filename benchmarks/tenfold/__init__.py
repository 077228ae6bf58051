"""Jobs of the usual size and of ten times it, through each way in."""
