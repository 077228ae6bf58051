from tests.gateway.databases import database_url, postgres_server  # noqa: F401
