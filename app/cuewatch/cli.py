"""The `cuewatch` command. Each module in `commands` registers itself, and imports heavy libraries only when run."""

import importlib
import io
import os
import pkgutil
import sys
from typing import Annotated

import typer

from cuewatch import commands
from cuewatch_core.errors import CuewatchError


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cuewatch {version('cuewatch')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Watch video, and say with reasons when something dangerous happens.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        # Local variables can hold camera passwords.
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    # Our matrices are small, and after each product OpenBLAS's spare threads spin on cores that the networks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The same goes for OpenCV's pool, which is also sized from the host and not from a container's quota.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name can hold what the terminal's encoding cannot.
        sys.stdout.reconfigure(errors="replace")
    try:
        build_app()(prog_name="cuewatch")
    except CuewatchError as error:
        print(f"cuewatch: {error}", file=sys.stderr)
        sys.exit(1)
