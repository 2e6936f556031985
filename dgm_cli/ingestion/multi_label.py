"""Whether a store takes several labels a document, and when it may begin to."""

from collections.abc import Sequence
from pathlib import Path
from shlex import quote

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import UsageError
from dgm_cli.labels import listed
from dgm_cli.records import Reporter, counted
from dgm_cli.sources.label_cells import joining_separator
from dgm_cli.sources.options import Inputs
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.manifest import manifest_if_any


def read_for_store(inputs: Inputs, store: Path, asked: bool | None = None) -> Inputs:
    """Have labels read as `--multi-label` has `asked`, or else as the store has them."""
    manifest = manifest_if_any(store)
    separator = inputs.options.label_separator
    if asked is False and separator:
        raise UsageError("--label-separator contradicts --no-multi-label. Leave one out.")
    if asked is False and manifest.multi_label:
        raise UsageError(
            f"--no-multi-label conflicts with the store {store}, whose documents have several "
            "labels. Leave the option out, or use a new store with --store."
        )
    multi_label = True if separator or manifest.multi_label else asked
    return inputs.read_with(needs_labels=True, multi_label=multi_label)


def require_all_read_anew(store: Path, before: DocumentTable, seen: Array) -> None:
    """A store turns multi-label only in a run that reads all of its labelled documents again.

    Otherwise one wrong `--store` would turn a spam filter into something else for good.
    """
    if missed := int(np.count_nonzero((before.labels >= 0) & ~seen[: len(before)])):
        raise UsageError(
            f"the store {store} has one label a document, and these sources lack "
            f"{counted(missed, 'document')} of it, so nothing was changed. Use a new store with "
            f"--store, or give all the sources of {quote(str(store))} again with --multi-label."
        )


def warn_of_joined_labels(
    in_use: Sequence[str], old: Sequence[str], lacks_sets: bool, reporter: Reporter
) -> None:
    """A few rows do not show that their labels are joined. Beside the store's labels they may.

    `lacks_sets` is for a multi-label store in which no document has several labels.
    """
    separator = joining_separator(dict.fromkeys(in_use, 1))
    if lacks_sets:  # then --multi-label has found nothing to do
        separator = separator or next((s for s in ";|,；，、" if s in "".join(in_use)), None)
    new = sorted(set(in_use) - set(old))
    if separator and (joined := [repr(label) for label in new if separator in label]):
        reporter.warn(
            f"took {listed(joined)} whole, as one label each. If such cells hold several, tokenize "
            f"again with --label-separator {quote(separator)}."
        )
