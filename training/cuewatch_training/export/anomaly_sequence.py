"""The BiGRU behind `anomaly_model: sequence`."""

from pathlib import Path

import numpy as np
import torch

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_services.behaviour.sequence import SEQUENCE_LENGTH
from cuewatch_training.behaviour.sequence_head import SequenceHead
from cuewatch_training.export.conversion import save_trained


def export(spec: NetworkSpec, folder: Path) -> None:
    head = SequenceHead.of(np.load(spec.weights_path))
    save_trained(head, folder, torch.zeros(1, SEQUENCE_LENGTH, head.project.in_features))
