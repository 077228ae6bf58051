import time

from cuewatch_core.cues import missing
from cuewatch_core.faults import LOW_RATE, OVERLOADED
from tests.gateway.harness import risk


def test_only_time_with_a_known_risk_and_a_working_cue_counts_and_only_once(served):
    start_s = (time.time() - 3600) // 900 * 900
    # 10 s, a silence, and 10 s more with a frozen picture, an overload and a missing cue in it.
    seconds = (*range(11), *range(100, 111))
    messages = {n: risk("yard", 1.0, time_s=start_s + n, lasts_s=10) for n in seconds}
    messages[102] = risk("yard", None, status="frozen", time_s=start_s + 102)
    messages[105].faults.append(OVERLOADED.name)
    next(cue for cue in messages[108].cues if cue.name == "violence").CopyFrom(missing("violence", LOW_RATE))
    for part in (seconds[:8], seconds, seconds):
        served.send(*(messages[n] for n in part))
    assert served.client.get("/v1/cameras/yard/watched").json()["cue_seconds"]["violence"] == 15
    assert served.client.get("/v1/cameras/dock/watched").json() == {"since": None, "cue_seconds": {}}
