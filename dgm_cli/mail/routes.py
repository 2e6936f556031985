"""Which folder each verdict of a `sort` goes to."""

from pathlib import Path

from dgm_cli.errors import UsageError
from dgm_cli.labels import SPAM, UNSURE, listed
from dgm_cli.mail.options import SortOptions
from dgm_cli.maildir.destinations import find_folder, junk_folder_name
from dgm_cli.model.decisions import find_verdict
from dgm_cli.model.model import Model
from dgm_cli.records import Reporter


def folders_by_verdict(
    options: SortOptions, model: Model, maildir: Path, reporter: Reporter
) -> dict[str, Path]:
    """Mail with any other verdict stays in the inbox."""
    named = [_parse_route(route, model) for route in options.routes]
    if options.spam_to is not None or not named:
        if model.positive is None:
            raise UsageError(
                f"this is not a spam model: its labels are {listed(model.labels)}. "
                "Say where each goes with --route LABEL=FOLDER, or train with --positive LABEL."
            )
        spam_to = junk_folder_name(maildir) if options.spam_to is None else options.spam_to
        named.append((SPAM, spam_to))
    if options.unsure_to is not None:
        named.append((UNSURE, options.unsure_to))
    folders: dict[str, Path] = {}
    for verdict, name in named:
        folder = find_folder(maildir, name)
        if folders.setdefault(verdict, folder) != folder:
            raise UsageError(f"{verdict} is sent to two folders. Name one.")
    if UNSURE in folders and not _can_be_unsure(model, options.min_probability):
        flag = "--route unsure" if options.unsure_to is None else "--unsure-to"
        reporter.warn(
            f"{flag} has no effect, since this model is never unsure without --min-probability."
        )
    return folders


def _parse_route(route: str, model: Model) -> tuple[str, str]:
    label, equals, folder = route.partition("=")
    if not equals:
        raise UsageError(f"--route {route} names no folder. Write it like work=.Work.")
    return find_verdict(label, model), folder


def _can_be_unsure(model: Model, min_probability: float | None) -> bool:
    least = model.min_probability if min_probability is None else min_probability
    return bool(model.verdicts or least or UNSURE in model.labels)
