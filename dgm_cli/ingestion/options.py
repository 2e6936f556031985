"""The options that say how `tokenize` changes the store, and how it takes a mail account."""

from dataclasses import dataclass

from dgm_cli.errors import UsageError
from dgm_cli.options import DURATION, FLAG, ON_OR_OFF, PATH_TEXT, TEXTS, given_flags, option


@dataclass(frozen=True)
class UpdateOptions:
    append: bool = option(False, FLAG, "Count rows even if they are known: for streams.")
    sync: bool = option(False, FLAG, "Forget what has left these sources.")
    force: bool = option(False, FLAG, "Let --sync forget over a fifth of a label.")
    clear_labels: bool = option(False, FLAG, "Let a blank cell drop a known row's label.")
    min_age: float | None = option(None, DURATION, "Skip what is younger, such as 2d.")
    multi_label: bool | None = option(
        None, ON_OR_OFF, "A document has any number of labels. It sticks to the store."
    )
    embed: str | None = option(
        None,
        PATH_TEXT,
        "Keep a sentence encoder's vectors: a name on huggingface.co, or a folder. It sticks too.",
        "MODEL",
    )


@dataclass(frozen=True)
class AccountOptions:
    help_panel = "Mail accounts"

    accounts: tuple[str, ...] = option(
        (), TEXTS, "A whole account, labelled ham and spam by folder.", "PATH", keyword="account"
    )
    junk_folders: tuple[str, ...] = option(
        (), TEXTS, "This folder holds spam too.", "NAME", keyword="junk_folder"
    )
    skip_folders: tuple[str, ...] = option(
        (), TEXTS, "Leave out this folder and those in it.", "NAME", keyword="skip_folder"
    )
    by_folder: bool = option(False, FLAG, "Label by folder name, for filing by topic.")

    def __post_init__(self) -> None:
        if not self.accounts and (flags := given_flags(self)):
            raise UsageError(f"{min(flags.values())} describes an account. Add --account PATH.")

    def named_folders(self) -> list[tuple[str, str]]:
        """Each name, after the flag that gave it."""
        junk = [("--junk-folder", name) for name in self.junk_folders]
        return junk + [("--skip-folder", name) for name in self.skip_folders]
