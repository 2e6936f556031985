"""Noticing the rescue of junk that `sort` did not file, such as what the provider had caught.

The journal knows nothing of such mail, but the store has learned it from the junk folder.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from dgm_cli.errors import DgmError
from dgm_cli.labels import SPAM
from dgm_cli.mail.plan import Judgement, SortPlan
from dgm_cli.maildir import names
from dgm_cli.maildir.folders import list_mail
from dgm_cli.maildir.history import digest_of
from dgm_cli.records import Source
from dgm_cli.store.identity import source_digest
from dgm_cli.store.snapshot import open_store


def rescued_earlier_junk(store: Path, plan: SortPlan, judgements: Sequence[Judgement]) -> set[int]:
    """The digests of the mail that has left the junk folder for the inbox's cur/.

    What is in new/ has only just been delivered, perhaps for a second time.
    """
    junk = plan.folders.get(SPAM)
    unknown = ((path, e.digest) for path, e in judgements if not plan.history.of(e.digest))
    digests = {digest for path, digest in unknown if path.rsplit("/", 2)[1] == "cur"}
    if not (junk and digests):
        return set()
    if digests := digests & _learned_from(junk, store):
        digests -= {digest_of(path) for path in list_mail(junk) if not names.is_trashed(path)}
    return digests


def _learned_from(folder: Path, store: Path) -> set[int]:
    """Sorting needs no store, so one that cannot be read is left for `status` to report."""
    with suppress(DgmError, OSError), open_store(store) as snapshot:
        documents = snapshot.documents
        is_from_there = np.equal(documents.sources, source_digest(Source(str(folder))))
        return set(documents.digests[is_from_there].tolist())
    return set()
