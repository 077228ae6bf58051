"""A part of a live camera's analysis fails."""

import math
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import pytest

from cuewatch_core.bus import LocalBus
from cuewatch_core.cue_service import CueService, ReaderKind
from cuewatch_core.cues import nothing, scored
from cuewatch_core.errors import ModelError
from cuewatch_core.messages import Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.v1.incidents_pb2 import INCIDENT_STATE_OPEN, Incident
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_services.detector.finder import detector_specs
from cuewatch_services.discriminator.service import DiscriminatorService
from cuewatch_services.pipeline.live import LivePipeline
from cuewatch_services.pipeline.supervision import SupervisedDiscriminator, SupervisedService, supervised_reader
from cuewatch_services.pipeline.wiring import camera_config
from tests.support.rtsp import wait_until
from tests.support.settings import zone_rules
from tests.support.video import scenery

PICTURE = scenery()


class Rig:
    """A detector with a reader of fire, and a second service that reads violence and falls. Steps are 0.5 s."""

    def __init__(self, networks, breaks, during_s, burning=()):
        self.made, self.heard, self.now_s = Counter(), [], 0.0
        self._breaks, self._during_s, self._burning = breaks, during_s, burning
        readers = CueService("detector", [self._kind("fire")], networks)
        judge = DiscriminatorService(["detector", "behaviour"], networks)
        detector = SimpleNamespace(consumes=(type(camera_config("", Rules())), Frame), handle=self._detect)
        self._readers, handle = readers, judge.handle
        judge.handle = lambda message: (self._trip("discriminator"), handle(message))[1]
        behaviour = CueService("behaviour", [self._kind("violence"), self._kind("fall")], networks)
        services = [SupervisedService("detector", detector), SupervisedService("behaviour", behaviour)]
        self._bus = LocalBus([*services, SupervisedDiscriminator(judge)], self.heard.append)
        self._bus.publish(camera_config("yard", Rules()))

    def run(self, seconds):
        for step in range(1, 2 * seconds):
            self.now_s = step / 2
            self._bus.publish(Frame("yard", self.now_s, PICTURE, moving=True, closes_step=True))
        self.risks = {one.time_s: one for one in self.heard if isinstance(one, Risk)}
        self.incidents = {one.id: one for one in self.heard if isinstance(one, Incident)}
        return self

    def _trip(self, part):
        if part == self._breaks and self._during_s[0] <= self.now_s < self._during_s[1]:
            raise SystemError(part)

    def _detect(self, message):
        if isinstance(message, Frame):
            self._trip("detector")
            yield (message := Regions(message, Objects()))
        yield from self._readers.handle(message)

    def _kind(self, name):
        def make(rules, networks):
            self.made[name] += 1
            made_s = self.now_s

            def cues():
                # Like the real ones, it needs some history.
                is_sure = name in self._burning and self.now_s - made_s >= 2
                return [scored(name, 0.99, threshold=0.5) if is_sure else nothing(name)]

            return SimpleNamespace(observe=lambda regions: self._trip(name), cues=cues)

        return supervised_reader(ReaderKind((name,), make))


@pytest.mark.parametrize("part", ["fire", "detector", "violence", "discriminator"])
def test_a_failing_part_is_unknown_and_then_recovers(networks, part):
    risks = Rig(networks, part, (10, 20)).run(40).risks
    said = {time_s: (risk.HasField("risk"), list(risk.faults)) for time_s, risk in risks.items()}
    assert all(said[step / 2] == (False, ["failing"]) for step in range(20, 40))
    assert said[9.5] == said[39.5] == (True, [])


@pytest.mark.parametrize("part", ["fire", "detector", "violence", "discriminator"])
def test_an_open_incident_outlasts_the_restart(networks, part):
    rig = Rig(networks, part, (10, 20), burning=["fire", "violence"]).run(40)
    assert sorted((one.kind, one.state) for one in rig.incidents.values()) == [
        ("fire", INCIDENT_STATE_OPEN),
        ("violence", INCIDENT_STATE_OPEN),
    ]


@pytest.mark.parametrize("part", ["fire", "fall"])
def test_a_part_that_never_works_is_tried_ever_less_often_and_silences_no_other(networks, part):
    rig = Rig(networks, part, (0, math.inf), burning=["violence"]).run(60)
    assert [one.kind for one in rig.incidents.values()] == ["violence"]
    assert (10 < rig.made[part] < 20, rig.made["violence"]) == (True, 1)


@pytest.mark.slow
def test_a_camera_whose_model_cannot_be_loaded_is_watched_without_it(networks, walkers_video):
    settings, heard = Settings(defaults=zone_rules()), []
    rules = Rules.model_validate(zone_rules() | {"cues": zone_rules()["cues"] | {"violence": {"enabled": True}}})

    def load(spec):
        if spec not in detector_specs(settings.detector):
            raise ModelError("no such model")
        return networks.load(spec)

    broken = SimpleNamespace(load=load, weights=networks.weights)
    with closing(LivePipeline(settings, broken, None, heard.append)) as live:
        with pytest.raises(ModelError):
            live.watch("yard", str(walkers_video), rules, "site")
        opened = wait_until(lambda: [one for one in heard if isinstance(one, Incident)], "an incident")
    assert opened[0].kind == "intrusion"
    assert all("failing" in one.faults for one in heard if isinstance(one, Risk))
