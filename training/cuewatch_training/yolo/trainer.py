"""Ultralytics' trainer with our camera faults added. Import it only after `import_ultralytics`."""

from typing import Any

from ultralytics.models.yolo.detect import DetectionTrainer

from cuewatch_training.yolo.augment import with_camera_faults


class Trainer(DetectionTrainer):
    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        dataset = super().build_dataset(img_path, mode, batch)
        if mode == "train":
            # The last transform makes tensors. The closing epochs build the list afresh, and so see clean pictures.
            dataset.transforms.insert(-1, with_camera_faults)
        return dataset
