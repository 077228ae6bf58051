"""Moves a module's weights to and from the arrays of a weights file."""

from collections.abc import Mapping
from functools import reduce
from typing import ClassVar, Self

import numpy as np
import torch


class StoredModule(torch.nn.Module):
    """A file holds each linear layer's matrix as (inputs, outputs)."""

    RENAMED: ClassVar[Mapping[str, str]]
    """Parts of torch's names, and what the file has in their place."""

    def arrays(self) -> dict[str, np.ndarray]:
        return {self._stored(key): _turned(key, values).numpy().copy() for key, values in self.state_dict().items()}

    def with_arrays(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.load_state_dict({key: _turned(key, torch.tensor(arrays[self._stored(key)])) for key in self.state_dict()})
        return self.frozen()

    def frozen(self) -> Self:
        return self.eval().requires_grad_(False)

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """As a service calls its export."""
        outputs = self(*map(torch.from_numpy, inputs))
        return [output.numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    def _stored(self, key: str) -> str:
        return reduce(lambda name, pair: name.replace(*pair), self.RENAMED.items(), key)


def _turned(key: str, values: torch.Tensor) -> torch.Tensor:
    return values.T if key.endswith(".weight") else values
