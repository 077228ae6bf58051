from cuewatch_core.messages import HEARTBEAT_S, Frame, Regions
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.v1.cues_pb2 import CueReport
from cuewatch_services.pipeline.wiring import build_service, camera_config
from tests.support.settings import zone_rules


def test_an_unchanging_picture_is_seldom_searched_but_someone_standing_is_found_when_a_zone_is_added(networks, stage):
    service, rules = build_service("detector", Settings(), networks), zone_rules()
    standing = stage.picture((300, 250))

    def heartbeats(numbers, rgb=standing):
        frames = (Frame("yard", number * HEARTBEAT_S, rgb, closes_step=True) for number in numbers)
        return [message for frame in frames for message in service.handle(frame)]

    list(service.handle(camera_config("yard", Rules(cues=rules["cues"]))))
    heartbeats([-1], stage.street)
    assert sum(message.detected for message in heartbeats(range(12)) if isinstance(message, Regions)) <= 3
    list(service.handle(camera_config("yard", Rules(**rules))))
    *_, report = (message for message in heartbeats([12, 13]) if isinstance(message, CueReport))
    assert next(cue.score for cue in report.cues if cue.name == "intrusion") > 0.5


def test_someone_who_left_during_lost_pictures_is_soon_gone_however_late_the_next_ones_come(networks, stage):
    service = build_service("detector", Settings(), networks)
    list(service.handle(camera_config("yard", Rules(**zone_rules()))))
    frames = [Frame("yard", n / 2, stage.picture((300 + 9 * n, 250)), moving=True, closes_step=True) for n in range(10)]
    frames += [
        Frame("yard", at_s, stage.street if at_s % 6 == 1 else None, closes_step=True) for at_s in range(9, 27, 2)
    ]
    reports = [message for frame in frames for message in service.handle(frame) if isinstance(message, CueReport)]
    scores = [cue.score for report in reports for cue in report.cues if cue.name == "intrusion"]
    assert scores[9] > 0.5 > scores[-1]
