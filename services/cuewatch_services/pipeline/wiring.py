"""Which services analyse a camera, in which order, and which networks they need."""

from cuewatch_core.bus import Service
from cuewatch_core.cue_service import CueService, networks_of
from cuewatch_core.networks.store import Networks, NetworkSpec
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.settings.root import DEFAULT_SITE
from cuewatch_core.v1.cameras_pb2 import CameraConfig
from cuewatch_services.behaviour.readers import READERS as BEHAVIOUR_READERS
from cuewatch_services.detector.finder import detector_spec
from cuewatch_services.detector.readers import READERS as DETECTOR_READERS
from cuewatch_services.detector.service import DetectorService
from cuewatch_services.discriminator.service import DiscriminatorService

_REGION_READERS = {"behaviour": BEHAVIOUR_READERS}


def analysis_services(settings: Settings, networks: Networks) -> list[Service]:
    return [
        DetectorService(settings.detector, DETECTOR_READERS, networks),
        *(CueService(name, kinds, networks) for name, kinds in _REGION_READERS.items()),
        DiscriminatorService([DetectorService.name, *_REGION_READERS], networks),
    ]


def required_networks(settings: Settings, *extra_rules: Rules) -> list[NetworkSpec]:
    kinds = [*DETECTOR_READERS, *(kind for kinds in _REGION_READERS.values() for kind in kinds)]
    others = sorted(networks_of(kinds, settings, *extra_rules), key=lambda spec: spec.name)
    return [detector_spec(settings.detector), *others]


def camera_config(camera_id: str, rules: Rules, site: str = DEFAULT_SITE) -> CameraConfig:
    return CameraConfig(camera_id=camera_id, site=site, rules_json=rules.model_dump_json(exclude_unset=True))
