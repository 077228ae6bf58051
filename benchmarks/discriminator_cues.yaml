# For `cuewatch eval risk`, `train fusion` and `train suspicion` on the training footage. The `face` cue has no
# out-of-fold scores and cannot open an incident, and reading it would mean running its network on every video.
defaults:
  cues: {face: off}
