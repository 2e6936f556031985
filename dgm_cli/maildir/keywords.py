"""IMAP keywords, which Dovecot writes as lower-case flags that index a list in each folder."""

import re
from pathlib import Path
from string import ascii_lowercase


class Keywords(dict[Path, dict[str, bytes]]):
    """For each folder, read when first asked for, the keyword of each letter."""

    def __missing__(self, folder: Path) -> dict[str, bytes]:
        try:
            content = (folder / "dovecot-keywords").read_bytes()
        except OSError:
            content = b""
        self[folder] = {
            ascii_lowercase[int(index)]: keyword.lower()
            for index, keyword in re.findall(rb"(?m)^(\d\d?) (\S+)", content)
            if int(index) < len(ascii_lowercase)
        }
        return self[folder]

    def translate(self, flags: str, source: Path, target: Path) -> tuple[str, str]:
        """The letters that `target` has for the keywords among `flags`, and the flags it lacks.

        The list is never added to: only Dovecot may write it, under a lock of its own.
        """
        kept = lost = ""
        for flag in filter(str.islower, flags):
            letters = {keyword: letter for letter, keyword in self[target].items()}
            if letter := letters.get(self[source].get(flag, b"")):
                kept += letter
            else:
                lost += flag
        return kept, lost
