"""Running `dgm` with a real terminal for some of its streams."""

import os
import pty
import re
from contextlib import suppress


def on_terminal(dgm, *arguments, streams=("stdout", "stderr"), env=None, feed=None, code=None):
    """All that the terminal was sent. `feed` is called with the process before it is awaited."""
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm-256color", "COLUMNS": 100} | (env or {})
    with dgm.start(*arguments, env=env, **dict.fromkeys(streams, theirs)) as process:
        os.close(theirs)
        if feed:
            feed(process)
        if process.stdin:
            process.stdin.close()
        shown = b""
        with suppress(OSError):  # Linux's way to say that the other end has closed
            while chunk := os.read(ours, 65_536):
                shown += chunk
    os.close(ours)
    assert code in (None, process.returncode)
    return re.sub("\r+\n", "\n", shown.decode())
