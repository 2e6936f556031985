"""Runs the command's real `main` in forked children, which spares each run the imports.

Each line on stdin asks for one run, and is answered with its exit code.
"""

import gc
import json
import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import joblib  # noqa: F401
import scipy.sparse
import scipy.special  # noqa: F401

from dgm_cli.cli.main import main
from tests.modules import import_every_module

# These import large libraries, which few runs use and every fork would have to copy.
_LEFT_OUT = (
    *("evaluation.plots", "encoder.encoder", "new_workbook"),
    *("parquet", "arrow_cells", "arrow_types", "arrow_values"),
    *("active_set", "hard_margin", "logistic"),
)


def import_ahead():
    import_every_module(_LEFT_OUT)
    gc.freeze()  # a child's collections would copy every page


def become_command(request):
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    for descriptor, path in enumerate(request["streams"]):
        os.dup2(os.open(path, os.O_WRONLY if descriptor else os.O_RDONLY), descriptor)
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", closefd=False)  # noqa: SIM115
    sys.argv = ["dgm", *request["arguments"]]
    try:
        main()
    except SystemExit as ending:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code)


def serve(prepare=lambda env: None):
    """Each child calls `prepare` with its environment before it becomes the command."""
    import_ahead()
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        else:
            request = json.loads(line)
            prepare(request["env"])
            become_command(request)


if __name__ == "__main__":
    serve()
