"""Prints MediaPipe's own landmarks for each picture in an .npz file. Runs with nothing of Cuewatch's importable."""

import json
import sys

sys.path.insert(0, sys.argv[1])

import mediapipe
import numpy as np

found = []
with mediapipe.solutions.pose.Pose(static_image_mode=True, model_complexity=1) as pose:
    for picture in np.load(sys.argv[2]).values():
        result = pose.process(picture).pose_landmarks
        height, width = picture.shape[:2]
        found.append(result and [(point.x * width, point.y * height, point.visibility) for point in result.landmark])
print(json.dumps(found))
