"""The ranges that let DINOv2 and SigLIP run in INT8."""

from cuewatch_core.networks.manifest import shipped_manifest

RANGES_FILE = "int8.npz"
INT8_OPTION = ("int8", str(shipped_manifest(RANGES_FILE).sha256))
"""For a network's spec, so that new ranges give a new export."""
