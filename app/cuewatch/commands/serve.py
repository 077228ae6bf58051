"""`cuewatch serve`."""

from pathlib import Path
from typing import Annotated

import typer

from cuewatch.commands import ConfigOption


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    config: ConfigOption = None,
    data_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the database and evidence are kept.", show_default="your data folder"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.", show_default="8080")
    ] = None,
) -> None:
    """Watch cameras, and serve the console, the API and alerts."""
    from platformdirs import user_data_path

    from cuewatch.serving import serve_until_stopped
    from cuewatch_core.settings import load_settings

    settings = load_settings(config)
    serve_until_stopped(
        settings, data_dir or user_data_path("cuewatch"), settings.gateway.port if port is None else port
    )
