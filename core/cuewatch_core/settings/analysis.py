"""Settings that trade accuracy against cost, for all cameras alike."""

from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path
from pydantic import Field

from cuewatch_core.settings.base import Fraction, Section


class IngestSettings(Section):
    longest_side: int = Field(default=768, ge=256, le=3840)
    """Pictures are shrunk to this many pixels. Raising it shows small things better and costs CPU."""
    motion_threshold: float = Field(default=12.0, gt=0, lt=255)
    """Grey levels by which a spot must change to count as motion. Raising it saves CPU and misses faint movement."""
    doze: bool = True
    """In a still scene, leave undecoded the pictures whose packets show no sign of movement."""


class DetectorSettings(Section):
    model: str = "facebook/detr-resnet-50"
    """A transformers detection model (hub name or folder), or Ultralytics weights (a `.pt` file)."""
    revision: str | None = None
    """The hub commit to use. The default model is pinned."""
    input_wh: tuple[int, int] = (640, 416)
    """The network's input. Raising it finds smaller people and costs CPU in proportion."""
    interval_s: float = Field(default=1.0, ge=0, le=4)
    """Time between detections while something moves. Raising it saves CPU and notices newcomers later."""
    int8: bool | None = None
    """Run its convolutions in INT8, for about 60% of the cost. By default, only for the default model."""
    min_score: Fraction | None = None
    """Confidence that starts a track. Raising it gives fewer false and fewer true ones. The default suits the model."""


class ModelSettings(Section):
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("cuewatch") / "models")
    """Where exported networks are kept."""
    weights_dir: Path | None = None
    """A folder written by `cuewatch train`. Its files replace the shipped ones of the same name."""
    precision: Literal["auto", "f32"] = "auto"
    """`auto` uses bf16 where an x86 processor has it, and f32 elsewhere, ARM included."""
    threads: int = Field(default=0, ge=0)
    """Threads for one inference. 0 is one for every four cores that the process may use, and at least one."""
