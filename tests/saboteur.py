"""A fork server whose commands meet trouble just before their Nth change to the file system.

`TROUBLE` is `kill`, `full` (the disk), or `rename` (a client marks all mail in `WATCHED` as seen).
"""

import errno
import itertools
import os
import signal
from pathlib import Path

from tests.fork_server import serve

# The calls before which the trouble makes a difference.
CHANGES = {
    "kill": ("fsync", "mkdir", "rename", "unlink", "utime"),
    "full": ("fsync", "mkdir", "rename", "replace"),
    "rename": ("rename", "replace", "unlink", "utime"),
}
rename = os.rename


def strike(env):
    os.write(2, b"struck\n")
    if env["TROUBLE"] == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if env["TROUBLE"] == "full":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    for folder in map(Path, env["WATCHED"].split(os.pathsep)):
        for path in [*folder.glob("new/*"), *folder.glob("cur/*")]:
            rename(path, folder / "cur" / f"{path.name.partition(':')[0]}:2,S")


def lie_in_wait(env):
    if "TROUBLE" not in env:
        return
    steps = itertools.count(1)

    def watched(function):
        def call(*arguments, **settings):
            if next(steps) == int(env["STEP"]):
                strike(env)
            return function(*arguments, **settings)

        return call

    for name in CHANGES[env["TROUBLE"]]:
        setattr(os, name, watched(getattr(os, name)))


serve(lie_in_wait)
