import pytest

import cuewatch
from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.settings import Settings
from cuewatch_training.recipes.tracking import score_tracks


@pytest.mark.slow
def test_persons_are_tracked_on_pets(data, tmp_path):
    tracks_only = Settings(defaults={"cues": dict.fromkeys(set(cue_names()) - {"person"}, "off")})
    cuewatch.scan(data / "tracking/PETS09-S2L1.mp4", tracks_only, out=tmp_path)
    figures = score_tracks(data / "tracking/PETS09-S2L1.txt", tmp_path / "PETS09-S2L1/tracks.txt")
    assert figures["recall"] >= 0.85
    assert figures["precision"] >= 0.80
    assert figures["idf1"] >= 0.60
