"""DCNN-I, seven facial expressions, from FER2013. `eval` measures the weights in use."""

import json
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from cuewatch_services.pose_fusion.expression import (
    EXPRESSIONS,
    FACE_SIDE,
    WEIGHTS_FILE,
    expression_chances,
    standardised,
)
from cuewatch_services.pose_fusion.layers import layers_in
from cuewatch_training.convolutional import dcnn, fit, layer_arrays
from cuewatch_training.datasets.fer2013 import PRIVATE_TEST, PUBLIC_TEST, TRAINING, Faces, load_faces
from cuewatch_training.metrics import calibration_error
from cuewatch_training.recipes import Job

_WIDTHS = (16, 24, 48, 48, 96, 96)
_EPOCHS = 10
_RATE = 5e-3


def train(job: Job) -> None:
    faces = load_faces(job.data)
    torch.manual_seed(job.seed)
    network, labels = dcnn(1, _WIDTHS, expansion=2, classes=len(EXPRESSIONS)), torch.from_numpy(faces.labels)
    fit(
        network,
        partial(_augmented, faces, np.random.default_rng(job.seed)),
        lambda logits, rows: torch.nn.functional.cross_entropy(logits, labels[rows], label_smoothing=0.05),
        faces.rows(TRAINING),
        epochs=_EPOCHS,
        rate=_RATE,
        seed=job.seed,
    )
    np.savez(job.out / WEIGHTS_FILE, allow_pickle=False, **layer_arrays(network))
    print(f"Wrote {job.out / WEIGHTS_FILE}")
    _measure(job.out / WEIGHTS_FILE, faces)


def evaluate(job: Job) -> None:
    figures = _measure(job.networks.weights(WEIGHTS_FILE), load_faces(job.data))
    (job.out / "expression.json").write_text(json.dumps(figures, indent=2), encoding="utf-8")


def _augmented(faces: Faces, random: np.random.Generator, rows: np.ndarray) -> torch.Tensor:
    """A face detector frames a face less exactly than the data set does."""
    greys = []
    for grey in faces.greys[rows]:
        matrix = cv2.getRotationMatrix2D((FACE_SIDE / 2,) * 2, random.uniform(-12, 12), random.uniform(0.9, 1.15))
        matrix[:, 2] += random.uniform(-3, 3, 2)
        turned = cv2.warpAffine(grey, matrix, grey.shape, borderMode=cv2.BORDER_REPLICATE)
        greys.append(turned if random.random() < 0.5 else turned[:, ::-1])
    return torch.from_numpy(standardised(np.array(greys)))[:, None]


def _measure(weights: Path, faces: Faces) -> dict[str, dict[str, float]]:
    """Through the service's own code."""
    with np.load(weights) as arrays:
        layers = layers_in(arrays)
    table = {}
    for split in (PUBLIC_TEST, PRIVATE_TEST):
        rows = faces.rows(split)
        batches = np.array_split(rows, len(rows) // 16 + 1)
        chances = np.vstack([expression_chances(layers, faces.greys[batch]) for batch in batches])
        right = chances.argmax(axis=1) == faces.labels[rows]
        error = calibration_error(right, chances.max(axis=1))
        table[split] = {"faces": len(rows), "accuracy": float(right.mean()), "calibration_error": error}
        print(f"{split}: accuracy {right.mean():.1%} of {len(rows)} faces, ECE {error:.3f}")
    return table
