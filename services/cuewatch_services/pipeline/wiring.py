"""Which services analyse a camera, in which order, and which networks they need."""

from collections.abc import Sequence
from functools import cache
from pkgutil import resolve_name

from cuewatch_core.bus import Service
from cuewatch_core.cue_kinds import cue_kinds
from cuewatch_core.cue_service import CueService, ReaderKind, networks_of
from cuewatch_core.errors import SettingsError
from cuewatch_core.networks.store import ModelStore, Networks, NetworkSpec
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.settings.root import DEFAULT_SITE
from cuewatch_core.v1.cameras_pb2 import CameraConfig
from cuewatch_core.v1.memory_pb2 import Memory
from cuewatch_services.detector.finder import ObjectFinder, detector_specs
from cuewatch_services.detector.service import DetectorService
from cuewatch_services.discriminator.models import Models, networks_in_use
from cuewatch_services.discriminator.service import DiscriminatorService
from cuewatch_services.pipeline.looking import with_looks
from cuewatch_services.pipeline.supervision import SupervisedDiscriminator, SupervisedService, supervised_reader
from cuewatch_services.search.activity import WithActivity

# The detector comes first, since the others read its regions.
REPORTING_SERVICES = tuple(
    dict.fromkeys(["detector", *(kind.service for kind in cue_kinds().values() if kind.readers)])
)
SERVICE_NAMES = (*REPORTING_SERVICES, "discriminator")


@cache
def readers_of(*services: str) -> tuple[ReaderKind, ...]:
    names = dict.fromkeys(name for kind in cue_kinds().values() if kind.service in services for name in kind.readers)
    return tuple(with_looks(resolve_name(name)) for name in names)


def build_service(name: str, settings: Settings, networks: Networks) -> Service:
    """For an input that can be read again: a failure is raised."""
    if name in REPORTING_SERVICES:
        return _reading_service(name, readers_of(name), settings, networks)
    return DiscriminatorService(REPORTING_SERVICES, networks)


def supervised_service(name: str, settings: Settings, networks: Networks) -> Service:
    """For live cameras: what fails is restarted."""
    if name in REPORTING_SERVICES:
        kinds = [supervised_reader(kind) for kind in readers_of(name)]
        service = SupervisedService(name, _reading_service(name, kinds, settings, networks))
        return WithActivity(service) if name == DetectorService.name else service
    return SupervisedDiscriminator(DiscriminatorService(REPORTING_SERVICES, networks))


def _reading_service(name: str, kinds: Sequence[ReaderKind], settings: Settings, networks: Networks) -> Service:
    if name == DetectorService.name:
        return DetectorService(settings.detector, kinds, networks)
    return CueService(name, kinds, networks)


def load_weights(networks: Networks, rules: Rules) -> None:
    """Reads the files that a camera with these rules needs, so that no worker has to."""
    for kind in readers_of(*REPORTING_SERVICES):
        if kind.is_wanted(rules):
            kind.make(rules, networks)
    models = Models(networks)
    models.fusion(rules)
    models.modulation(rules)


def check_classes(settings: Settings, networks: Networks, rules: Rules) -> None:
    """Refuses a class that the detector can never report. A camera that comes later gets a fault instead."""
    if (rules.zones or rules.lines) and (
        problem := rules.class_problem(ObjectFinder(settings.detector, networks).labels)
    ):
        raise SettingsError(problem)


def required_networks(settings: Settings, *extra_rules: Rules) -> list[NetworkSpec]:
    # A site's cameras may all come through the API.
    of_sites = map(settings.defaults.overridden_by, settings.sites)
    every_rules = [settings.defaults, *of_sites, *map(settings.rules_for, settings.cameras), *extra_rules]
    store = ModelStore(settings.models)
    others = sorted(networks_of(readers_of(*REPORTING_SERVICES), every_rules, store), key=lambda spec: spec.name)
    return [*detector_specs(settings.detector), *others, *networks_in_use(store, every_rules)]


def camera_config(camera_id: str, rules: Rules, site: str = DEFAULT_SITE, memory: Memory | None = None) -> CameraConfig:
    rules_json = rules.model_dump_json(exclude_unset=True)
    return CameraConfig(camera_id=camera_id, site=site, rules_json=rules_json, memory=memory)
