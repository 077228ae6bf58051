"""`cuewatch topics`."""

from cuewatch.commands import ConfigOption


def topics(config: ConfigOption = None) -> None:
    """Create the Kafka topics that are missing, and set the retention of all."""
    from cuewatch_core.cluster.connection import explained
    from cuewatch_core.cluster.topics import create_topics
    from cuewatch_core.settings import load_settings

    kafka = load_settings(config).cluster.kafka
    with explained(kafka):
        print(*create_topics(kafka), sep="\n")
