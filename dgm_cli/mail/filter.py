"""Passing one mail through with a verdict header, or unchanged if anything goes wrong."""

from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.errors import DataError
from dgm_cli.maildir.stamp import check_header_name, stamped
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES
from dgm_cli.model.model import Model, load_model
from dgm_cli.model.predict import Request, classify_documents
from dgm_cli.records import SILENT, STDIN, VERDICT_HEADER, Reporter, SourceFile, Unreadable
from dgm_cli.sources.mail import read_mail

_BLOCK = 1 << 20


def filter_mail(
    source: BinaryIO,
    sink: BinaryIO,
    model_path: Path,
    header_name: str = VERDICT_HEADER,
    min_probability: float | None = None,
    reporter: Reporter = SILENT,
) -> str:
    """Return the verdict. Before raising, write whatever was taken from `source` as it came."""
    check_header_name(header_name)
    model = load_model(model_path)
    warn_of_versions(model.analysis, f"the model {model_path}", reporter)
    taken = BytesIO()
    try:
        while taken.tell() <= MAX_MESSAGE_BYTES and (block := source.read(_BLOCK)):
            taken.write(block)
        verdict, pieces = mark_mail(model, taken.getvalue(), header_name, min_probability)
    except BaseException:
        sink.write(taken.getvalue())
        raise
    sink.writelines(pieces)
    return verdict


def mark_mail(
    model: Model,
    raw: bytes,
    header_name: str = VERDICT_HEADER,
    min_probability: float | None = None,
) -> tuple[str, list[bytes | memoryview]]:
    """The verdict, and the pieces of the message that carries it."""
    document = read_mail(raw, STDIN, SourceFile.standard_input(), None)
    if isinstance(document, Unreadable):
        raise DataError(document.reason)
    (prediction,) = classify_documents(model, [document], Request(min_probability))
    verdict, probability = prediction.verdict, prediction.spam_probability
    if probability is None:
        return verdict, stamped(raw, header_name, verdict, prediction.probability)
    return verdict, stamped(raw, header_name, verdict.capitalize(), probability)
