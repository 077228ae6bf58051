"""The REST API, the incident store, alerts and the console."""
