"""The pretrained networks whose outputs each weights file reads. Its manifest must name the same."""

from cuewatch_core.networks.int8 import RANGES_FILE
from cuewatch_core.networks.store import NetworkSpec
from cuewatch_services.behaviour import features, sequence
from cuewatch_services.detector.hazards import patches
from cuewatch_services.pose_fusion import bodies, landmarks
from cuewatch_services.scene import crash, graph
from cuewatch_services.second_look import backbone
from cuewatch_services.second_look.judge import judge_file

BACKBONES: dict[str, tuple[NetworkSpec, ...]] = {
    "anomaly.npz": (features.BACKBONE,),
    "anomaly_sequence.npz": (sequence.BACKBONE,),
    "crash.npz": (crash.LOOKS,),
    "expression.npz": (),
    "expression_dcnn.npz": (),
    "fall.npz": (landmarks.POSE_NETWORK,),
    "fire.npz": (patches.BACKBONE,),
    "fusion.npz": (),
    RANGES_FILE: (patches.BACKBONE, backbone.BACKBONE),
    "left_object.npz": (backbone.BACKBONE,),
    "posture.npz": (bodies.TRUNK_NETWORK, landmarks.POSE_NETWORK),
    "posture_dcnn.npz": (landmarks.POSE_NETWORK,),
    "scene.npz": (graph.TOKENS,),
    "smoke.npz": (patches.BACKBONE,),
    "suspicion.npz": (backbone.BACKBONE,),
    "violence.npz": (features.BACKBONE,),
    "weapon.npz": (patches.BACKBONE,),
} | {judge_file(name): (backbone.BACKBONE,) for name in ("fall", "fire", "smoke", "violence", "weapon")}
