"""Importing all of dgm's modules at once."""

import importlib
import os
import pkgutil

import dgm_cli

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # as dgm does before it imports onnxruntime


def import_every_module(left_out=()):
    """All but those whose names end in one of `left_out`."""
    for module in pkgutil.walk_packages(dgm_cli.__path__, "dgm_cli."):
        if not module.name.endswith(left_out):
            importlib.import_module(module.name)
