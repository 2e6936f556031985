"""From the options of `sort` to a folder for each verdict."""

from dataclasses import dataclass
from pathlib import Path

from dgm_cli.errors import UsageError
from dgm_cli.labels import SPAM, UNSURE, listed
from dgm_cli.maildir.folders import find_folder
from dgm_cli.model.judging import find_verdict
from dgm_cli.model.model import Model

_JUNK = ".Junk"


@dataclass(frozen=True)
class Routes:
    spam_to: str | None = None
    unsure_to: str | None = None
    by_label: tuple[str, ...] = ()  # each `LABEL=FOLDER`

    def folders(self, model: Model, maildir: Path) -> dict[str, Path]:
        """Verdicts that are left out stay in the inbox."""
        named = [_parse(route, model) for route in self.by_label]
        if self.spam_to is not None or not named:
            named.append((_spam_verdict(model), _JUNK if self.spam_to is None else self.spam_to))
        if self.unsure_to is not None:
            named.append((UNSURE, self.unsure_to))
        folders: dict[str, Path] = {}
        for verdict, name in named:
            folder = find_folder(maildir, name)
            if folders.setdefault(verdict, folder) != folder:
                raise UsageError(f"{verdict} is sent to two folders. Name one.")
        return folders


def _spam_verdict(model: Model) -> str:
    if model.positive is None:
        raise UsageError(
            f"this is not a spam model: its labels are {listed(model.labels)}. "
            "Say where each goes with --route LABEL=FOLDER, or train with --positive LABEL."
        )
    return SPAM


def _parse(route: str, model: Model) -> tuple[str, str]:
    label, equals, folder = route.partition("=")
    if not equals:
        raise UsageError(f"--route {route} names no folder. Write it like work=.Work.")
    return find_verdict(label, model), folder
