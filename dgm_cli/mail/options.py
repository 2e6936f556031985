"""The options of `sort`."""

from dataclasses import dataclass

from dgm_cli.options import DRY_RUN, DURATION, FLAG, MIN_PROBABILITY, STRICT, TEXT, TEXTS, option


@dataclass(frozen=True)
class SortOptions:
    spam_to: str | None = option(
        None,
        TEXT,
        "Where spam goes. Default, without --route: the junk folder, or a new .Junk.",
        "FOLDER",
        keyword="to",
    )
    unsure_to: str | None = option(
        None, TEXT, "Where unsure mail goes. Default: it stays.", "FOLDER"
    )
    routes: tuple[str, ...] = option(
        (), TEXTS, "Where a label's mail goes. Repeatable.", "LABEL=FOLDER", keyword="route"
    )
    min_probability: float | None = MIN_PROBABILITY
    newer_than: float | None = option(None, DURATION, "Leave older mail alone, as in 7d.")
    rescore: bool = option(False, FLAG, "Judge again the mail that earlier sorts left.")
    dry_run: bool = DRY_RUN
    strict: bool = STRICT  # fails the run before any move
