"""Seven facial expressions, from FER2013. `eval` measures the weights in use."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.special import softmax

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_services.pose_fusion.expression import (
    ALARMING,
    EXPRESSIONS,
    FACE_SIDE,
    INPUT_SIDE,
    WEIGHTS_FILE,
    expression_chances,
    standardised,
)
from cuewatch_training.comparison import Answers, Candidate, Cases
from cuewatch_training.convolutional import dcnn, fit, layer_arrays, run
from cuewatch_training.datasets.fer2013 import PRIVATE_TEST, PUBLIC_TEST, TRAINING, Faces, load_faces
from cuewatch_training.export.face_resnet import face_network, load_face_network
from cuewatch_training.export.timm_features import load_backbone
from cuewatch_training.metrics import calibration_error
from cuewatch_training.recipes import Job

_PRETRAINED = NetworkSpec("timm_features", "timm/resnet18.tv_in1k", "bbd144b3e5565108aad885f145491d11bc6ce807")
_EPOCHS, _RATE = 13, 1e-3
_DCNN_EPOCHS, _DCNN_RATE = 10, 5e-3


def train(job: Job) -> list[Candidate]:
    faces = load_faces(job.data)
    torch.manual_seed(job.seed)
    network = face_network(load_backbone(_PRETRAINED, in_chans=1))
    _fit(network, faces, job.seed, INPUT_SIDE, epochs=_EPOCHS, rate=_RATE, bf16=True)
    np.savez(job.out / WEIGHTS_FILE, allow_pickle=False, **layer_arrays(network))
    _measure(_chances_by(job.out / WEIGHTS_FILE), faces)
    print("For comparison, DCNN-I:")
    network = dcnn(1, classes=len(EXPRESSIONS))
    _fit(network, faces, job.seed, FACE_SIDE, epochs=_DCNN_EPOCHS, rate=_DCNN_RATE, bf16=False)
    _measure(lambda greys: softmax(run(network, standardised(greys)[:, None])[0], axis=1), faces)
    rows = np.concatenate([faces.rows(split) for split in (PUBLIC_TEST, PRIVATE_TEST)])
    truth = np.isin(faces.labels[rows], ALARMING)
    cases = Cases(truth, list(map(str, rows)), "test faces of anger, disgust or fear", "other test faces")

    @cache
    def answers_of(weights: Path) -> Answers:
        chances = _in_batches(_chances_by(weights), faces.greys[rows])
        return Answers(chances[:, ALARMING].sum(axis=1))

    return [Candidate(WEIGHTS_FILE, cases, answers_of(job.out / WEIGHTS_FILE), answers_of, {}, [faces.file])]


def evaluate(job: Job) -> None:
    figures = _measure(_chances_by(job.networks.weights(WEIGHTS_FILE)), load_faces(job.data))
    job.write_report("expression", figures)


def _fit(network: torch.nn.Module, faces: Faces, seed: int, side: int, *, epochs: int, rate: float, bf16: bool) -> None:
    labels = torch.from_numpy(faces.labels)
    fit(
        network,
        partial(_augmented, faces, side, np.random.default_rng(seed)),
        lambda logits, rows: torch.nn.functional.cross_entropy(logits, labels[rows], label_smoothing=0.05),
        faces.rows(TRAINING),
        epochs=epochs,
        rate=rate,
        seed=seed,
        bf16=bf16,
    )


def _augmented(faces: Faces, side: int, random: np.random.Generator, rows: np.ndarray) -> torch.Tensor:
    """A face detector frames a face less exactly than the data set does, and hands and hair hide parts of it."""
    greys = []
    for grey in faces.greys[rows]:
        matrix = cv2.getRotationMatrix2D((side / 2,) * 2, random.uniform(-12, 12), random.uniform(0.9, 1.15))
        matrix[:, 2] += random.uniform(-1, 1, 2) * side / 16
        turned = cv2.warpAffine(cv2.resize(grey, (side, side)), matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
        if random.random() < 0.3:
            x, y = random.integers(side * 3 // 4, size=2)
            turned[y : y + side // 3, x : x + side // 3] = turned.mean()
        greys.append(turned if random.random() < 0.5 else turned[:, ::-1])
    return torch.from_numpy(standardised(np.array(greys)))[:, None]


def _chances_by(weights: Path) -> Callable[[np.ndarray], np.ndarray]:
    """Through the service's own code."""
    return partial(expression_chances, partial(run, load_face_network(weights)))


def _in_batches(chances_of: Callable[[np.ndarray], np.ndarray], greys: np.ndarray) -> np.ndarray:
    return np.vstack([chances_of(batch) for batch in np.array_split(greys, len(greys) // 8 + 1)])


def _measure(chances_of: Callable[[np.ndarray], np.ndarray], faces: Faces) -> dict[str, dict[str, float]]:
    table = {}
    for split in (PUBLIC_TEST, PRIVATE_TEST):
        rows = faces.rows(split)
        chances = _in_batches(chances_of, faces.greys[rows])
        right = chances.argmax(axis=1) == faces.labels[rows]
        error = calibration_error(right, chances.max(axis=1))
        table[split] = {"faces": len(rows), "accuracy": float(right.mean()), "calibration_error": error}
        print(f"{split}: accuracy {right.mean():.1%} of {len(rows)} faces, ECE {error:.3f}")
    return table
