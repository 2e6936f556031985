"""What `suggest` prints: a sheet of its own, or the user's rows with the model's guess."""

import shutil
from collections.abc import Sequence

from dgm_cli.cli.record_output import RecordOutput
from dgm_cli.cli.terminal import display_width, truncate
from dgm_cli.cli.views.prediction import earlier_predictions
from dgm_cli.cli.writers.entries import AddedColumns, original_or_id
from dgm_cli.sources.own_output import SUGGESTED_COLUMNS
from dgm_cli.suggestion.pools import Candidate

_GUESS = {"predicted_label": str, "predicted_probability": float}
_OTHER_WIDTH, _LEAST_TEXT_WIDTH = 18, 30  # the first is of the probability and the gaps


def write_suggestions(chosen: Sequence[Candidate], output: RecordOutput) -> None:
    if output.keep_columns:
        entries = [
            (original_or_id(each.original, each.id), [each.label, each.probability])
            for each in chosen
        ]
        output.give_back(AddedColumns(_GUESS, earlier_predictions), [entries])
        return
    texts = _on_one_line(chosen) if output.is_for_person else [each.text for each in chosen]
    rows = [
        (each.id, each.label, each.probability, text)
        for each, text in zip(chosen, texts, strict=True)
    ]
    output.stream(dict(zip(SUGGESTED_COLUMNS, (str, str, float, str), strict=True)), [rows])


def _on_one_line(chosen: Sequence[Candidate]) -> list[str]:
    taken = max(display_width(each.id) for each in chosen) + _OTHER_WIDTH
    taken += max(display_width(each.label or "label") for each in chosen)
    width = max(shutil.get_terminal_size().columns - taken, _LEAST_TEXT_WIDTH)
    return [truncate(" ".join(each.text.split()), width) for each in chosen]
