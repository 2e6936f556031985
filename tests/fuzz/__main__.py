"""Fuzz the parsers with atheris: `python -m tests.fuzz [SECONDS [TARGET...]]`.

Each target runs for SECONDS in a process of its own. An input that breaks one is saved in
build/fuzz/; mend the fault, and keep the input as a test.
"""

import multiprocessing
import sys
import tempfile

from tests.fuzz.engine import FINDINGS, fuzz
from tests.fuzz.targets import TARGETS


def main(seconds="20", *names):
    if not seconds.isdecimal() or int(seconds) == 0 or not set(names) <= set(TARGETS):
        return f"usage: python -m tests.fuzz [SECONDS [{'|'.join(TARGETS)}]...]"
    FINDINGS.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in names or TARGETS:
        print(f"== {name}", flush=True)
        with tempfile.TemporaryDirectory() as corpus:
            spawn = multiprocessing.get_context("spawn")
            process = spawn.Process(target=fuzz, args=(name, seconds, corpus))
            process.start()
            process.join()
        if process.exitcode:
            failed.append(name)
    return f"failed: {', '.join(failed)}; the inputs are in {FINDINGS}/" if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
