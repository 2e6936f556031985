"""What an encoder reads of a document."""

from dgm_cli.analysis.normalise import strip_html
from dgm_cli.records import Analysis, Document, Form
from dgm_cli.unicode import composed

_MOST_CHARACTERS = 4_000  # about twice what 512 tokens of English cover


def text_to_encode(document: Document, analysis: Analysis) -> str:
    """The text as it was written, since an encoder knows stop words and endings."""
    text = document.full_text
    if analysis.strip_html and document.form is not Form.MAIL:
        text = strip_html(text)
    words = text.split(maxsplit=_MOST_CHARACTERS)[:_MOST_CHARACTERS]
    return composed(" ".join(words)[:_MOST_CHARACTERS].encode(errors="replace").decode())
