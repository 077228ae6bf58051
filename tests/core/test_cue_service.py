from types import SimpleNamespace

from cuewatch_core.cue_service import CueService, ReaderKind
from cuewatch_core.cues import scored, sighting, strongest_of
from cuewatch_core.messages import Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_core.settings import Rules
from cuewatch_services.pipeline.wiring import camera_config


def test_who_has_which_expression_stays_in_its_service():
    seen = [sighting("angry", 0.9, (0, 0, 1, 1), track_id=3)]
    personal = strongest_of("expression", [scored("expression", 0.5, sightings=seen, detail="angry")])
    reader = SimpleNamespace(observe=lambda _: None, cues=lambda: [personal, scored("weapon", 0.5, sightings=seen)])
    service = CueService("any", [ReaderKind(("expression", "weapon"), lambda *_: reader)], networks=None)
    list(service.handle(camera_config("yard", Rules(cues={"expression": "on"}))))
    (report,) = service.handle(Regions(Frame("yard", 0.0, closes_step=True), Objects()))
    assert list(report.cues) == [scored("expression", 0.5), scored("weapon", 0.5, sightings=seen)]
