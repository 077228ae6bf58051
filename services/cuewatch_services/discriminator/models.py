"""Which fusion and which suspicion coefficients are in use."""

from cuewatch_core.networks.store import Networks
from cuewatch_services.discriminator.band import Fusion
from cuewatch_services.discriminator.noisy_or import noisy_or
from cuewatch_services.discriminator.suspicion.watch import Modulation


def fusion_in_use(networks: Networks) -> Fusion:
    return noisy_or


def modulation_in_use(networks: Networks) -> Modulation | None:
    return None
