"""`dgm filter`: passing one mail through with a verdict header, or unchanged on any failure."""

from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from dgm_cli.mail.marking import check_header_name, read_to_mark, verdict_value, with_fields
from dgm_cli.mime.limits import MAX_MESSAGE_BYTES
from dgm_cli.model.decisions import check_min_probability
from dgm_cli.model.model import Model, load_single_label_model
from dgm_cli.model.predict import PredictOptions, predict_documents, senders_for
from dgm_cli.records import Reporter

_BLOCK = 1 << 20


def filter_mail(
    source: BinaryIO,
    sink: BinaryIO,
    model_path: Path,
    senders_store: Path,
    header_name: str,
    min_probability: float | None,
    reporter: Reporter,
) -> str:
    """Return the verdict. On failure, first write out unchanged what was read from `source`."""
    check_header_name(header_name)
    model = load_single_label_model(model_path, "filter", reporter)
    check_min_probability(model, min_probability, reporter)
    options = PredictOptions(min_probability, senders=senders_for(model, senders_store))
    received = BytesIO()
    try:
        while received.tell() <= MAX_MESSAGE_BYTES and (block := source.read(_BLOCK)):
            received.write(block)
        verdict, pieces = mark_mail(model, received.getvalue(), header_name, options)
    except BaseException:
        sink.write(received.getvalue())
        raise
    sink.writelines(pieces)
    return verdict


def mark_mail(
    model: Model, raw: bytes, header_name: str, options: PredictOptions
) -> tuple[str, list[bytes | memoryview]]:
    """The verdict, and the pieces of the message that carries it."""
    (prediction,) = predict_documents(model, [read_to_mark(raw)], options)
    return prediction.verdict, with_fields(raw, {header_name: verdict_value(prediction)})
