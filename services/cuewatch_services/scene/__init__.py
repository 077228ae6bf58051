"""The scene service: what vehicles are doing together."""
