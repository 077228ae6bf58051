"""Tells people of incidents and lost cameras, by email, webhook and chat, through an outbox in the database."""

from cuewatch_gateway.alerts.service import Alerts

__all__ = ["Alerts"]
