"""`cuewatch label`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cuewatch.commands import ConfigOption
from cuewatch_core.errors import CuewatchError


def label(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Videos, pictures or folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the data set.")] = Path("out/labelled"),
    every: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="Time between pictures of a video.")] = 2.0,
    config: ConfigOption = None,
) -> None:
    """Write a model-labelled YOLO data set from your footage, for `cuewatch train detector`."""
    from cuewatch_core.settings import load_settings
    from cuewatch_services.pipeline.runtime import open_networks
    from cuewatch_training.labelling import label_footage

    settings = load_settings(config)
    try:
        count, failures = label_footage(paths, out, every, settings, open_networks(settings))
    except OSError as error:
        raise CuewatchError(f"{error.filename or out}: {error.strerror}") from None
    for failure in failures:
        print(f"cuewatch: {failure}", file=sys.stderr)
    if count:
        print(f"{count} model-labelled pictures are in {out}. Check their boxes before you train on them.")
    if failures:
        raise typer.Exit(1)
