"""Stepping over characters of one class, for the modules that are compiled as they stand.

Those call it in C, so its twin has this file's own name and takes its place once built.
"""

import re
import sys


class CharacterClass:
    r"""The characters that a pattern such as `[\w.-]` matches."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    def run_end(self, text: str, at: int, stop: int = sys.maxsize) -> int:
        """The first position from `at` on whose character is not of this class, or the end."""
        run = re.compile(f"{self.pattern}++").match(text, at, stop)
        return run.end() if run else at

    def run_start(self, text: str, at: int) -> int:
        """The first position from `at` on whose character is of this class, or the end."""
        found = re.compile(self.pattern).search(text, at)
        return found.start() if found else max(at, len(text))

    def occurs_in(self, text: str) -> bool:
        return self.run_start(text, 0) < len(text)
