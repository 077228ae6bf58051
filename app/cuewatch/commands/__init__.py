"""One module for each command, and the options that they share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A YAML settings file.")]
DataDirOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where the database and evidence are kept.", show_default="your data folder"),
]


def data_folder(chosen: Path | None) -> Path:
    from platformdirs import user_data_path

    return chosen or user_data_path("cuewatch")
