"""The behaviour service's two readers."""

from cuewatch_core.cue_service import ReaderKind
from cuewatch_core.linear import load_head
from cuewatch_core.networks.store import Networks, NetworkSpec
from cuewatch_core.rate import at_full_rate
from cuewatch_core.settings import Rules
from cuewatch_services.behaviour import sequence
from cuewatch_services.behaviour.features import BACKBONE
from cuewatch_services.behaviour.motion_reader import MotionReader
from cuewatch_services.behaviour.second_look import VIDEO_NETWORK
from cuewatch_services.behaviour.violence_model import load_violence_model


def _motion_reader(rules: Rules, networks: Networks) -> MotionReader:
    violence = load_violence_model(networks.weights("violence.npz")) if rules.cue("violence").enabled else None
    anomaly = load_head(networks.weights("anomaly.npz")) if rules.anomaly_model == "motion" else None
    return MotionReader(violence, anomaly, networks)


def _motion_networks(rules: Rules) -> list[NetworkSpec]:
    return [BACKBONE, VIDEO_NETWORK] if rules.cue("violence").enabled else [BACKBONE]


MOTION = at_full_rate(ReaderKind(("violence", "anomaly"), make=_motion_reader, networks=_motion_networks))
SEQUENCE = at_full_rate(
    ReaderKind(
        ("anomaly",),
        make=lambda rules, networks: sequence.SequenceReader(networks),
        networks=lambda rules: [sequence.BACKBONE, sequence.HEAD],
        applies=lambda rules: rules.anomaly_model == "sequence",
    )
)
