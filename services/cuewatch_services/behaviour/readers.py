"""Every cue that the behaviour service reads."""

from cuewatch_core.cue_service import ReaderKind
from cuewatch_core.cues import CueName
from cuewatch_core.linear import load_head
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Rules
from cuewatch_services.behaviour import sequence
from cuewatch_services.behaviour.features import BACKBONE
from cuewatch_services.behaviour.motion_reader import MotionReader


def _motion_reader(rules: Rules, networks: Networks) -> MotionReader:
    names: list[CueName] = ["violence", "anomaly"] if rules.anomaly_model == "motion" else ["violence"]
    return MotionReader({name: load_head(networks.weights(f"{name}.npz")) for name in names}, networks)


READERS = (
    ReaderKind(("violence", "anomaly"), make=_motion_reader, networks=lambda rules: [BACKBONE]),
    ReaderKind(
        ("anomaly",),
        make=lambda rules, networks: sequence.SequenceReader(networks.weights(sequence.WEIGHTS_FILE), networks),
        networks=lambda rules: [sequence.BACKBONE],
        applies=lambda rules: rules.anomaly_model == "sequence",
    ),
)
