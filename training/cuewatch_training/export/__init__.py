"""Exports pretrained networks to OpenVINO. Each other module has `export(spec, folder) -> metadata`."""

import importlib
import sys
from collections.abc import Iterable
from functools import partial

from cuewatch_core.errors import ModelError
from cuewatch_core.networks.store import ModelStore, NetworkSpec
from cuewatch_core.settings.analysis import ModelSettings


def export_missing(specs: Iterable[NetworkSpec], settings: ModelSettings) -> None:
    store = ModelStore(settings)
    missing = [spec for spec in specs if not store.has(spec)]
    for number, spec in enumerate(missing, start=1):
        print(f"Preparing model {number} of {len(missing)} (once only): {spec.source}", file=sys.stderr, flush=True)
        try:
            store.add(spec, partial(importlib.import_module(f"{__name__}.{spec.exporter}").export, spec))
        except ModelError:
            raise
        except Exception as error:
            # Hubs, loaders and converters each raise their own errors, and their first line says the cause.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise ModelError(f"{spec.source}: cannot fetch or export this model: {cause}") from error
