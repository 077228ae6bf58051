"""`cuewatch triton`."""

from pathlib import Path
from typing import Annotated

import typer

from cuewatch.commands import ConfigOption


def triton(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the model repository.")],
    config: ConfigOption = None,
    minimal: Annotated[bool, typer.Option("--minimal", help="Leave out cues that the settings do not use.")] = False,
    gpu: Annotated[bool, typer.Option("--gpu", help="ONNX models, for NVIDIA's image on a GPU.")] = False,
) -> None:
    """Write Triton's model repository, exporting any network that is not in the model store yet."""
    from cuewatch_cluster.repository import write_repository
    from cuewatch_core.settings import load_settings

    print(*write_repository(load_settings(config), folder, minimal=minimal, gpu=gpu), sep="\n")
