"""What every part of Cuewatch shares: messages, settings, the bus and the model store."""

from cuewatch_core.telemetry import silence_libraries

silence_libraries()
