"""Concept anchors: intentions in words, embedded by OWL-ViT's CLIP text tower."""

import numpy as np
from tokenizers import Tokenizer

from cuewatch_core.networks.store import Networks
from cuewatch_services.detector.prompts import TEXT_NETWORK
from cuewatch_services.discriminator.suspicion.actions import ACTIONS

ANCHORS = (
    "a person waiting for a chance to do something unseen",
    "a nervous person working up the courage to act",
    "a person scouting a place before breaking in",
    "a person unsure whether it is safe to go on",
    "a person checking whether anyone is watching",
    "a person stalking a victim",
    "a person about to attack or rob someone",
    "a person hiding from view",
    "a person fleeing the scene of a crime",
    "a person about to trespass",
    "a person looking for a way into a forbidden place",
)


def concept_similarity(networks: Networks) -> np.ndarray:
    """(actions, anchors), standardised: all sentences about a person lie close together."""
    network = networks.load(TEXT_NETWORK)
    texts = [*(kind.description for kind in ACTIONS), *ANCHORS]
    encodings = Tokenizer.from_str(network.metadata["tokenizer"]).encode_batch(texts)
    vectors = np.vstack([network(np.array([encoding.ids], np.int64))[0] for encoding in encodings])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similarity = vectors[: len(ACTIONS)] @ vectors[len(ACTIONS) :].T
    return ((similarity - similarity.mean(axis=0)) / similarity.std(axis=0)).astype(np.float32)
