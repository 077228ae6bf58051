from cuewatch_core.settings import Settings
from cuewatch_training.export import export_missing


def exported(network, networks):
    """Exports a trained network here, which spares a second process the import of torch, and loads it."""
    export_missing([network.spec(networks.weights(network.file_name))], Settings().models)
    return network.load(networks)
