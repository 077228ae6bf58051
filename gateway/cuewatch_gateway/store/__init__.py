"""The database: one model for SQLite and Postgres. Every `*_s` column is seconds since the Unix epoch."""
