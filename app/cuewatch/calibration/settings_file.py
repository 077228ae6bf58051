"""Writes sensitivities into the settings file, keeping its comments and all else that it says."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap

from cuewatch.calibration.budget import limited, lowered
from cuewatch_core.errors import SettingsError
from cuewatch_core.settings import Settings, load_settings


def apply_to_file(path: Path, camera_ids: list[str] | None, limits: Mapping[str, float]) -> None:
    """To those cameras, or to `defaults` for None. The file is replaced only once the new one is known to be right."""
    before, target = load_settings(path), path.resolve()
    draft, yaml = target.with_name(f".{target.name}.new"), YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        document = yaml.load(target) or CommentedMap()
        if camera_ids is None:
            document["defaults"] = document.get("defaults") or CommentedMap()
            _set(document["defaults"], lowered(before.defaults, limits))
        for camera, entry in zip(before.cameras, document.get("cameras") or (), strict=False):
            if camera.id in (camera_ids or ()):
                _set(entry, lowered(before.rules_for(camera), limits))
        # The copy carries the file's permissions, which may be all that guards its passwords.
        draft.touch(0o600)
        yaml.dump(document, draft)
        shutil.copymode(target, draft)
        if not _is_as_meant(before, load_settings(draft), camera_ids, limits):
            raise SettingsError(f"{path}: an alias or a CUEWATCH_* variable is in the way; make the change by hand")
        draft.replace(target)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except YAMLError:
        raise SettingsError(f"{path}: cannot be rewritten as it is; make the change by hand") from None
    finally:
        draft.unlink(missing_ok=True)


def _set(section: dict[str, Any], sensitivities: Mapping[str, float]) -> None:
    for name, sensitivity in sensitivities.items():
        cues = section["cues"] = section.get("cues") or CommentedMap()
        if isinstance(cues.get(name), dict):
            cues[name]["sensitivity"] = sensitivity
        elif name not in cues or not str(cues[name]).isalpha():
            cues[name] = sensitivity
        else:
            cues[name] = {"enabled": cues[name], "sensitivity": sensitivity}


def _is_as_meant(before: Settings, after: Settings, camera_ids: list[str] | None, limits: Mapping[str, float]) -> bool:
    if camera_ids is None:
        return after.defaults.cues == limited(before.defaults, limits).cues
    return after.defaults == before.defaults and all(
        after.rules_for(new).cues == limited(before.rules_for(old), limits if old.id in camera_ids else {}).cues
        for old, new in zip(before.cameras, after.cameras, strict=True)
    )
