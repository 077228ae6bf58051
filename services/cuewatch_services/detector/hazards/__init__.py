"""The `weapon` and `fire` cues: small trained heads on the patches of one frozen vision transformer."""
