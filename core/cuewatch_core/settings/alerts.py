"""Settings of alerts."""

from cuewatch_core.settings.base import Section


class AlertSettings(Section):
    pass
