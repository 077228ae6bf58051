"""`cuewatch cameras`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from cuewatch_core.errors import CuewatchError, SettingsError


def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="YAML with `sites` and `cameras`, as in the settings.")],
    key: Annotated[str, typer.Option(envvar="CUEWATCH_ADMIN_KEY", help="An admin's key.", show_default=False)],
    url: Annotated[str, typer.Option(envvar="CUEWATCH_URL", help="The gateway.")] = "http://127.0.0.1:8080",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Also remove the cameras that FILE does not list.")] = False,
) -> None:
    """Add or update the sites and cameras in FILE: all of them, or none."""
    import httpx
    from pydantic_core import to_jsonable_python

    from cuewatch_core.settings.yaml_file import read_yaml
    from cuewatch_core.sources import redacted

    document = read_yaml(file)
    if others := sorted(document.keys() - {"sites", "cameras"}):
        raise SettingsError(f"{file}: {others[0]}: only the keys `sites` and `cameras` can be applied")
    if prune and "cameras" not in document:
        raise SettingsError(f"{file}: no `cameras`, so --prune would remove them all; `cameras: []` does mean that")
    try:
        answer = httpx.put(
            f"{url.rstrip('/')}/v1/cameras",
            params={"dry_run": dry_run, "prune": prune},
            headers={b"Authorization": f"Bearer {key.strip()}".encode()},
            json=to_jsonable_python(document),
            timeout=httpx.Timeout(300, connect=10),
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CuewatchError(f"cannot reach the gateway at {redacted(url)} ({type(error).__name__})") from None
    if answer.status_code == 401:
        raise CuewatchError(f"the gateway at {redacted(url)} does not know this key")
    content_type = answer.headers.get("Content-Type")
    if content_type == "application/problem+json":
        raise CuewatchError(f"{file}: {answer.json()['detail']}")
    if not answer.is_success or content_type != "application/json":
        raise CuewatchError(f"{redacted(url)} did not answer like a gateway (HTTP {answer.status_code})")
    _print_outcome(answer.json(), dry_run)


def _print_outcome(outcome: dict[str, dict[str, str]], dry_run: bool) -> None:
    for kind, changes in outcome.items():
        for id, change in changes.items():
            if change != "unchanged":
                print(f"{change:8}{kind.removesuffix('s')} {id}")
    counts = Counter(outcome["cameras"].values())
    totals = ", ".join(f"{counts[change]} {change}" for change in ("added", "changed", "removed", "unchanged"))
    print(f"Cameras: {totals}.{' This was a dry run: nothing has changed.' if dry_run else ''}")
