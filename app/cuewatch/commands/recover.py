"""`cuewatch start-afresh` and `cuewatch replace-key`: the ways past a lost database and a lost or weak secret key."""

from cuewatch.commands import ConfigOption, DataDirOption, data_folder


def start_afresh(config: ConfigOption = None, data_dir: DataDirOption = None) -> None:
    """Give up a lost database, and make an empty one. In time the gateway deletes the old evidence, held or not."""
    from cuewatch import recovery
    from cuewatch_core.settings import load_settings

    print(recovery.start_afresh(load_settings(config), data_folder(data_dir)))


def replace_key(config: ConfigOption = None, data_dir: DataDirOption = None) -> None:
    """Make a new secret.key. Cameras keep their addresses; API keys must be made again."""
    from cuewatch import recovery
    from cuewatch_core.settings import load_settings

    print(recovery.replace_key(load_settings(config), data_folder(data_dir)))
