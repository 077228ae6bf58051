"""Checks the networks and weights that this process would run."""

from collections.abc import Iterator

from cuewatch.doctor.finding import Finding
from cuewatch_core.errors import ModelError
from cuewatch_core.networks.local import OpenVinoNetwork
from cuewatch_core.networks.store import SHIPPED_WEIGHTS, ModelStore
from cuewatch_core.settings import Settings
from cuewatch_services.pipeline.backbones import BACKBONES
from cuewatch_services.pipeline.wiring import required_networks

_PREPARE = "`cuewatch models prepare` with the same --config"


def check_models(settings: Settings) -> Iterator[Finding]:
    try:
        store, specs = ModelStore(settings.models, BACKBONES), required_networks(settings)
    except ModelError as error:
        yield Finding.failed("models", str(error), "Correct the path; a relative one starts at the working directory.")
        return
    if missing := [spec.source for spec in specs if not store.has(spec)]:
        detail = f"not in {settings.models.cache_dir} yet: {', '.join(missing)}"
        yield Finding.warning("models", detail, f"The first run fetches them. To do it now, run {_PREPARE}.")
    sound = 0
    for spec in filter(store.has, specs):
        try:
            OpenVinoNetwork(store.folder(spec), spec.run_settings(settings.models))
            sound += 1
        except ModelError as error:
            yield Finding.failed("models", str(error), f"Then run {_PREPARE}.")
    if sound:
        yield Finding("models", f"{sound} of {len(specs)} networks load from {settings.models.cache_dir}")
    if settings.models.weights_dir:
        yield _own_weights(store)


def _own_weights(store: ModelStore) -> Finding:
    try:
        own = [path.name for path in sorted(SHIPPED_WEIGHTS.glob("*.npz")) if store.weights(path.name) != path]
    except ModelError as error:
        return Finding.failed("models", str(error), "Train these weights again, or take them out of the folder.")
    if own:
        return Finding("models", f"models.weights_dir replaces {', '.join(own)}")
    remedy = "Point it at the folder that `cuewatch train --out` wrote."
    return Finding.warning("models", "models.weights_dir replaces none of the shipped weights", remedy)
