"""The graph network behind `congestion`."""

from pathlib import Path

import numpy as np
import torch

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_services.scene.graph import CONTEXT_GRID, MAX_NODES
from cuewatch_training.export.conversion import save_trained
from cuewatch_training.scene.graph_network import GraphNetwork


def export(spec: NetworkSpec, folder: Path) -> None:
    network = GraphNetwork.of(np.load(spec.weights_path))
    channels, facts = network.looks.in_features, network.facts.in_features
    shapes = (
        (MAX_NODES, channels),
        (MAX_NODES, facts),
        (MAX_NODES, MAX_NODES),
        (MAX_NODES,),
        (CONTEXT_GRID**2, channels),
    )
    save_trained(network, folder, *(torch.zeros(2, *shape) for shape in shapes))
