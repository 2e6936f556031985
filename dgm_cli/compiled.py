"""Choosing between the compiled modules and the Python that they stand for."""

import os
import sys
from collections.abc import Iterable
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from importlib.util import find_spec


def is_compiled() -> bool:
    """The build leaves all of the compiled modules or none."""
    return find_spec("dgm_cli.kernels._runtime") is not None


def import_from_source(folders: Iterable[str]) -> None:
    """Have later imports pass over the compiled modules in these folders."""
    for folder in folders:
        sys.path_importer_cache[folder] = FileFinder(folder, (SourceFileLoader, SOURCE_SUFFIXES))


def heed_dgm_plain() -> None:
    if os.environ.get("DGM_PLAIN") == "1":
        import_from_source(folder for folder, _, _ in os.walk(os.path.dirname(__file__)))
