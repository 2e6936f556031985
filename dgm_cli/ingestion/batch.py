"""What a worker of `tokenize` makes of some documents."""

from collections import Counter
from typing import Any, NamedTuple

from dgm_cli.analysis.analyse import analyse
from dgm_cli.arrays.corpus import Corpus
from dgm_cli.encoder.texts import text_to_encode
from dgm_cli.ingestion.accounts.mail_sorter import MailSorter
from dgm_cli.ingestion.correspondents import ReceivedMail, SentMail
from dgm_cli.ingestion.oversights import MislabelledJunk, mislabelled_junk
from dgm_cli.records import Analysis, Document, Form
from dgm_cli.store.identity import DocumentKey


class AnalysedBatch(NamedTuple):
    """The first four fields have an item for each document that may be learned."""

    corpus: Corpus
    keys: list[DocumentKey]
    received: list[ReceivedMail | None]
    texts: list[str]  # for an encoder; none without one
    sent: list[SentMail]
    gmail_labels: Counter[tuple[str, ...]]
    mislabelled_junk: Counter[MislabelledJunk]

    @staticmethod
    def of(
        analysis: Analysis, sorter: MailSorter, keeps_texts: bool, batch: list[Document]
    ) -> "AnalysedBatch":
        mail = sorter.sort(batch)
        documents = mail.to_learn
        received = [ReceivedMail.of(each) if each.form is Form.MAIL else None for each in documents]
        senders = [each.believed_sender if each else 0 for each in received]
        return AnalysedBatch(
            analyse(documents, analysis),
            list(map(DocumentKey.of, documents, senders)),
            received,
            [text_to_encode(document, analysis) for document in documents] if keeps_texts else [],
            list(map(SentMail.of, mail.sent)),
            mail.gmail_labels,
            mislabelled_junk(documents),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Plain tuples are pickled twice as fast as named ones, which matters for short rows."""
        return _unpickle_batch, (self.corpus, list(map(tuple, self.keys)), *self[2:])


def _unpickle_batch(corpus: Corpus, keys: list[tuple[Any, ...]], *rest: Any) -> AnalysedBatch:
    return AnalysedBatch(corpus, list(map(DocumentKey._make, keys)), *rest)
