"""Settings of the gateway."""

from cuewatch_core.settings.base import Section


class GatewaySettings(Section):
    host: str = "127.0.0.1"
