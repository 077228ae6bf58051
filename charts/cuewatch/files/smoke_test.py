"""`helm test`: the gateway, its database and Triton can score a picture, and every camera has been heard from."""

import os

import cv2
import httpx
import numpy as np

headers = {"Authorization": f"Bearer {os.environ['API_KEY']}"}
with httpx.Client(base_url=os.environ["GATEWAY_URL"], headers=headers, timeout=120) as gateway:
    gateway.get("/readyz").raise_for_status()
    picture = cv2.imencode(".png", np.random.default_rng(0).integers(0, 255, (240, 320, 3), np.uint8))[1].tobytes()
    gateway.post("/v1/analyses", files={"file": ("noise.png", picture)}).raise_for_status()
    unheard = gateway.get("/v1/cameras", params={"status": "connecting"}).raise_for_status().json()["items"]
    if unheard:
        raise SystemExit(f"Nothing has come through Kafka from: {', '.join(camera['id'] for camera in unheard)}")
