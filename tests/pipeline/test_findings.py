import pytest

from cuewatch_core.cues import scored
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_COVERED
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_services.pipeline.findings import Findings


def test_a_long_timeline_is_thinned_and_keeps_a_brief_peak():
    findings = Findings()
    for step in range(20_000):
        spike = step == 777
        findings.hear(Risk(time_s=1000 + step / 2, risk=9.0 if spike else 1.0, cues=[scored("fire", 0.9 * spike)]))
    (peak,) = [moment for moment in findings.timeline if moment.risk == 9.0]
    assert len(findings.timeline) <= 600
    assert (peak.scores, 350 < peak.offset_s <= 388.5) == ({"fire": 0.9}, True)


def test_a_blind_camera_is_unknown_not_calm():
    findings = Findings()
    for second in range(8):
        findings.hear(Risk(time_s=second, status=CAMERA_STATUS_COVERED))
    result = findings.result("camera", [])
    assert (result.peak_risk, result.level) == (None, "unknown")
    assert "covered for 7 s" in result.warnings[0]


@pytest.mark.parametrize(
    ("fault", "faulty_s", "peak", "level", "warning"),
    [
        ("overloaded", 3, 0.4, "low", "being dropped (3 s of 10 s). A danger could have been missed."),
        ("overloaded", 8, 0.4, "unknown", "(8 s of 10 s)"),
        ("crowded", 8, 9.0, "high", "too dense"),
        ("low_rate", 10, 0.4, "low", "(10 s of 10 s)."),
    ],
)
def test_a_scan_warns_of_faults_and_is_not_calm_if_they_hid_most_of_it(fault, faulty_s, peak, level, warning):
    findings = Findings()
    findings.hear(Risk(time_s=0, risk=peak))
    for second in range(1, 11):
        findings.hear(Risk(time_s=second, faults=[fault]) if second <= faulty_s else Risk(time_s=second, risk=0.4))
    result = findings.result("camera", [])
    assert (result.level, warning in result.warnings[0]) == (level, True)
