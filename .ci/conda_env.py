"""Makes the folder PREFIX hold the conda-forge packages named after it, with conda's own library and no conda."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def create(prefix: str, *specs: str) -> None:
    print(f"Installing {', '.join(specs)} from conda-forge into {prefix}", flush=True)
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, Path(prefix).absolute(), show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(*sys.argv[1:]))
    # Rattler's threads crash one exit in four while Python shuts down around them.
    os._exit(0)
