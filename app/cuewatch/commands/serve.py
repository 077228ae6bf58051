"""`cuewatch serve`."""

from typing import Annotated

import typer

from cuewatch.commands import ConfigOption, DataDirOption, data_folder


def serve(
    config: ConfigOption = None,
    data_dir: DataDirOption = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.", show_default="8080")
    ] = None,
) -> None:
    """Watch cameras, and serve the console, the API and alerts."""
    from cuewatch.serving import serve_until_stopped
    from cuewatch_core.settings import load_settings

    settings = load_settings(config)
    serve_until_stopped(settings, data_folder(data_dir), settings.gateway.port if port is None else port)
