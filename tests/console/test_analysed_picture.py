"""The console draws a risk's boxes on the picture of that risk's time."""

from cuewatch_core.messages import Frame
from cuewatch_services.ingest.evidence import EvidenceService
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from tests.support.video import scenery


def test_a_recent_step_gives_the_last_picture_that_analysis_had_seen(tmp_path):
    service, pictures = EvidenceService(tmp_path), {100.0: scenery(1), 100.5: scenery(2), 101.0: None}
    service.attach("yard", PacketBuffer())
    for time_s, rgb in pictures.items():
        list(service.handle(Frame("yard", time_s, rgb=rgb, closes_step=True)))
    for asked_s, given_s in ((99.999999, 100.0), (100.5, 100.5), (101.0, 100.5)):
        assert service.picture_at("yard", asked_s) is pictures[given_s]
    assert service.picture_at("yard", 90.0) is None
    assert service.picture_at("yard", 200.0) is None
    assert service.picture_at("gate", 100.0) is None
