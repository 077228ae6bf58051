# Settings for the sample video: nobody should be on the lawn in front of the camera.
defaults:
  zones:
    - {name: lawn, rule: restricted, polygon: [[0, 0.7], [0.6, 0.7], [0.6, 1], [0, 1]]}
