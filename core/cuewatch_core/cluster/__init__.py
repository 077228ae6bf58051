"""The bus across processes: Kafka topics, their messages, and membership of a consumer group."""
