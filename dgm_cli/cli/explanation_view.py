"""Why a document got its label, in a line or as a picture."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from dgm_cli.cli.escaping import printable

if TYPE_CHECKING:
    from dgm_cli.model.explain import Explanation
    from dgm_cli.model.predict import Prediction

_WORDS_SHOWN = 8  # JSON has them all
_ENDLESS = 1e290  # a share of the largest float, which stands for infinity
_WORD_WIDTH, _BAR_WIDTH = 36, 24


def in_a_line(explanation: "Explanation") -> str:
    return ", ".join(f"{word} {_signed(amount)}" for word, amount in _shown(explanation))


def picture(prediction: "Prediction") -> Iterator[str]:
    """The lines that stand for one document on a terminal."""
    from dgm_cli.cli.aligning import clipped, lined_up
    from dgm_cli.cli.table import BOLD, CYAN, FAINT, RED, bar, styled

    assert prediction.explanation
    likeliest = [(prediction.label, prediction.probability), *prediction.runners_up]
    labels = ", ".join(f"{printable(label)} {chance:.4f}" for label, chance in likeliest)
    verdict = f"verdict {printable(prediction.verdict)}"
    yield f"{styled(printable(prediction.id), BOLD)}  {labels}  {verdict}"
    if prediction.text is not None:
        yield "  " + styled(printable(prediction.text), FAINT)
    shown = _shown(prediction.explanation)
    largest = min(max(abs(amount) for _, amount in shown), _ENDLESS) or 1.0
    rows = [(clipped(word, _WORD_WIDTH), _signed(amount)) for word, amount in shown]
    for line, (_, amount) in zip(lined_up(rows, "<>"), shown, strict=True):
        length = _BAR_WIDTH * min(abs(amount) / largest, 1)
        drawn = styled(bar(length), CYAN) if amount > 0 else styled("░" * round(length), RED)
        yield f"  {line}  {drawn}".rstrip()
    if margins := prediction.explanation.margins:
        yield styled("  functional margin {:.4f}, geometric {:.4f}".format(*margins), FAINT)


def _shown(explanation: "Explanation") -> list[tuple[str, float]]:
    """Still summing to the score."""
    contributions = explanation.contributions
    shown = list(islice(contributions.items(), _WORDS_SHOWN))
    if len(contributions) > len(shown):
        shown.append(("(other words)", sum(islice(contributions.values(), _WORDS_SHOWN, None))))
    return [*shown, ("(bias)", explanation.bias)]


def _signed(amount: float) -> str:
    return f"{amount:+.3f}" if abs(amount) < _ENDLESS else f"{amount * math.inf:+}"
