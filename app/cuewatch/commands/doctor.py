"""`cuewatch doctor`."""

import typer

from cuewatch.commands import ConfigOption, DataDirOption, data_folder


def doctor(config: ConfigOption = None, data_dir: DataDirOption = None) -> None:
    """Check the settings, models, cameras, Kafka, Triton, database and disk, and say how to mend what is wrong."""
    from cuewatch.doctor import examine

    failures = 0
    for finding in examine(config, data_folder(data_dir)):
        print(finding, flush=True)
        failures += finding.state == "FAIL"
    print(f"\n{failures or 'No'} problem{'' if failures == 1 else 's'} found.")
    if failures:
        raise typer.Exit(1)
