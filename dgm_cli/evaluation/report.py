"""`--report`: an evaluation as one web page that needs no other file, script or network."""

import html
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path

from dgm_cli.errors import StorageError, UsageError, require_extra
from dgm_cli.evaluation.results import ClassResults, Results, percent
from dgm_cli.files import replacing
from dgm_cli.metrics import CALIBRATION_BINS, ClassFigures, Confusion, most_missed
from dgm_cli.model.describe import describe_model
from dgm_cli.model.model import Model
from dgm_cli.records import counted
from dgm_cli.unicode import UNSAFE_TO_SHOW

_FEATURES_PER_CLASS = 10
_MAX_CLASSES = 60
_MAX_UPRIGHT = 8  # with more labels, the matrix's column headings are turned on their side
_MAX_FULL_SIZE = 24  # with more, its cells shrink
_MOST_CONFUSED = 12
_LEGEND_PRECISIONS = (0.9, 0.95, 0.99)
_NO_LABEL = "(none)"
_HEAD = (
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    """content="default-src 'none'; style-src 'unsafe-inline'">"""
)


def check_can_write_report(path: Path) -> None:
    """Fail before the evaluation's work, rather than after it."""
    # Otherwise matplotlib reports building its font cache, even under --quiet.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    require_extra("matplotlib.figure", "report", "--report needs matplotlib")
    # `--report test.csv`, with the report's name forgotten, must not overwrite the test file.
    if path.exists() and not (path.is_file() and path.suffix.lower() in (".html", ".htm")):
        raise UsageError(f"--report would replace {path}, which is no page. Name a FILE.html.")
    folder = path.resolve().parent
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise StorageError(
            f"cannot write {path}: its folder is missing or read-only. Name another place."
        )


def write_report(evaluation: Results, model: Model, path: Path) -> None:
    content = _page(evaluation, describe_model(model, _FEATURES_PER_CLASS)["strongest"])
    with replacing(path) as stream:
        stream.write(content.encode())


class Markup(str):
    """HTML that we wrote. `tag` escapes any other string."""


def tag(element: str, *children: str, **attributes: str) -> Markup:
    """`element` may name classes too, as in `td.number`."""
    name, *classes = element.split(".")
    named = {"class": " ".join(classes)} | attributes
    opening = "".join(f' {key}="{_escaped(value)}"' for key, value in named.items() if value)
    content = "".join(c if isinstance(c, Markup) else _escaped(c) for c in children)
    return Markup(f"<{name}{opening}>{content}</{name}>")


def _escaped(text: str) -> str:
    unsafe = rf"[{UNSAFE_TO_SHOW}\ud800-\udfff]"  # UTF-8 cannot hold a lone surrogate
    return html.escape(re.sub(unsafe, lambda match: ascii(match[0])[1:-1], text))


def _page(evaluation: Results, strongest: Mapping[str, Mapping[str, float]]) -> str:
    """`strongest` has the weights of each label's top features."""
    style = resources.files(__package__).joinpath("report.css").read_text("utf-8")
    title = tag("title", f"Evaluation: {evaluation.tested.subject}")
    tiles = (
        tag("div", tag("dt", name), tag("dd.value", value), tag("dd", detail))
        for name, value, detail in evaluation.headlines()
    )
    by_label = _classes(evaluation.classes)
    if isinstance(evaluation, ClassResults):
        figures, by_label = _figures(evaluation), tag("div.pair", _confusion(evaluation), by_label)
    else:
        figures = _label_set_figures(evaluation)
    body = tag(
        "body",
        _header(evaluation),
        tag("dl.tiles", *tiles),
        _section("Curves", "", tag("div.plots", *figures)),
        by_label,
        _mistakes(evaluation),
        _features(evaluation, strongest),
    )
    head = tag("head", Markup(_HEAD), title, tag("style", Markup(style)))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _header(evaluation: Results) -> Markup:
    return tag(
        "header",
        tag("h1", "Evaluation"),
        tag(
            "p.subject",
            tag("b", counted(evaluation.documents, "document")),
            ": ",
            evaluation.tested.subject,
        ),
        tag("code", evaluation.recipe),
        *(tag("p.note", note) for note in filter(None, [evaluation.cross_validation_note])),
        *(tag("p.caveat", caveat[0].upper() + caveat[1:]) for caveat in evaluation.caveats),
    )


def _figures(evaluation: ClassResults) -> Iterator[Markup]:
    from dgm_cli.evaluation import plots  # needs matplotlib, which is optional

    coloured = zip(evaluation.score_counts.items(), plots.COLOURS, strict=False)
    curves = [plots.Curve(label, colour, counts) for (label, counts), colour in coloured]
    if pooled := evaluation.pooled_score_counts:
        curves.append(
            plots.Curve("all labels pooled", plots.GREY if curves else plots.BLUE, pooled)
        )
    if curves:
        areas = [
            _legend_entry(c.colour, c.name, f"{1 - c.counts.area_above_roc:.4f}") for c in curves
        ]
        spam, verdict = evaluation.spam_figures, None
        if spam:
            verdict = spam.false_positive_rate or 0.0, spam.spam_recall or 0.0
            areas.append(_legend_entry(plots.ORANGE, "the verdict’s threshold", ""))
        yield _figure("ROC", "with its area", plots.roc_plot(curves, verdict), areas)
        means = [
            _legend_entry(c.colour, c.name, f"{c.counts.average_precision:.4f}") for c in curves
        ]
        plot = plots.precision_recall_plot(curves)
        yield _figure("Precision and recall", "with average precision", plot, means)
    else:
        yield tag("p.note", "ROC and precision-recall curves need documents of both labels.")
    yield _reliability_figure(evaluation, "documents")
    yield _coverage_figure(evaluation)


def _label_set_figures(evaluation: Results) -> Iterator[Markup]:
    """No ROC, which the many labels that plainly do not apply would push into its corner."""
    from dgm_cli.evaluation import plots

    if pooled := evaluation.pooled_score_counts:
        curve = plots.Curve("all labels pooled", plots.BLUE, pooled)
        key = _legend_entry(curve.colour, curve.name, f"{pooled.average_precision:.4f}")
        plot = plots.precision_recall_plot([curve])
        yield _figure("Precision and recall", "with average precision", plot, [key])
    yield _reliability_figure(evaluation, "labels")


def _reliability_figure(evaluation: Results, sized_by: str) -> Markup:
    from dgm_cli.evaluation import plots

    key = _legend_entry(plots.BLUE, f"{CALIBRATION_BINS} bins, sized by {sized_by}", "")
    plot = plots.reliability_plot(evaluation.reliability)
    return _figure("Reliability", "ideally on the diagonal", plot, [key])


def _coverage_figure(evaluation: ClassResults) -> Markup:
    from dgm_cli.evaluation import plots

    curve, chosen = evaluation.coverage_curve, None
    legend = []
    for precision in _LEGEND_PRECISIONS:
        coverage = curve.coverage[curve.precision >= precision].max(initial=0)
        legend.append(
            _legend_entry(
                plots.BLUE, f"coverage at {precision:.0%} precision", percent(coverage, 1)
            )
        )
    if evaluation.coverage and evaluation.coverage.covered_accuracy is not None:
        chosen = evaluation.coverage.coverage, evaluation.coverage.covered_accuracy
        least = f"{evaluation.coverage.min_probability:.4g}"
        legend.append(_legend_entry(plots.ORANGE, "the least probability", least))
    plot = plots.coverage_plot(curve, chosen)
    return _figure("Precision and coverage", "surest answers first", plot, legend)


def _figure(title: str, remark: str, svg: str, legend: Iterable[Markup]) -> Markup:
    caption = tag("figcaption", tag("b", title), " ", remark)
    return tag("figure", caption, Markup(svg), tag("ul.legend", *legend))


def _legend_entry(colour: str, name: str, figure: str) -> Markup:
    return tag("li", tag("i", style=f"background:{colour}"), _name(name), tag("span", figure))


def _confusion(evaluation: ClassResults) -> Markup:
    confusion = evaluation.confusion
    size, parts = len(confusion.labels), []
    note = f"{size:,} labels are too many for a matrix."
    if size <= _MAX_CLASSES:
        predicted = "likeliest label (not verdict)" if evaluation.spam_figures else "predicted"
        note = f"True label down, {predicted} across. Shaded by share of the row."
        parts.append(_matrix(confusion))
    if size > _MAX_UPRIGHT and (cells := confusion.most_confused(_MOST_CONFUSED)):
        rows = [
            (tag("td", _name(truth)), tag("td", _name(answer)), tag("td.number", f"{count:,}"))
            for truth, answer, count in cells
        ]
        parts.append(_table("pairs", ("Most confused", "Taken for", "#Times"), rows))
    return _section("Confusion matrix", note, tag("div.beside", *parts))


def _matrix(confusion: Confusion) -> Markup:
    labels = confusion.labels
    rows = [tag("tr", tag("td"), *(tag("th", _name(label), scope="col") for label in labels))]
    for truth, counts in zip(labels, confusion.matrix().tolist(), strict=True):
        cells = (_cell(truth, *each, sum(counts)) for each in zip(labels, counts, strict=True))
        rows.append(tag("tr", tag("th", _name(truth), scope="row"), *cells))
    size = ".turned" * (len(labels) > _MAX_UPRIGHT) + ".dense" * (len(labels) > _MAX_FULL_SIZE)
    return tag("div.scroll", tag(f"table.matrix{size}", *rows))


def _cell(truth: str, predicted: str, count: int, total: int) -> Markup:
    if not count:
        return tag("td.none")
    depth = 0.1 + 0.9 * (count / total) ** 0.5  # mistakes are small shares, and must still show
    kind = ("td.right" if truth == predicted else "td.wrong") + ".deep" * (depth > 0.7)
    title = f"{truth} → {predicted}: {count:,} of {total:,}"
    return tag(kind, f"{count:,}", style=f"--depth:{depth:.2f}", title=title)


def _classes(classes: Mapping[str, ClassFigures]) -> Markup:
    shown, total = most_missed(classes, _MAX_CLASSES), len(classes)
    rows = [
        (
            tag("td", _name(label)),
            *(
                tag("td.number", percent(share, 1))
                for share in (figures.precision, figures.recall, figures.f1)
            ),
            tag("td.gauge", _bar(figures.f1)),
            tag("td.number", f"{figures.support:,}"),
        )
        for label, figures in shown.items()
    ]
    note = f"The {len(shown)} of {total:,} that lose most documents." if len(shown) < total else ""
    headings = ("Label", "#Precision", "#Recall", "#F1", "", "#Support")
    return _section("Labels", note, _table("classes", headings, rows))


def _features(evaluation: Results, strongest: Mapping[str, Mapping[str, float]]) -> Markup:
    labels = list(strongest if len(strongest) <= _MAX_CLASSES else ())
    labels = labels or list(most_missed(evaluation.classes, _MAX_CLASSES))
    cards = [_card(label, strongest[label]) for label in labels if strongest.get(label)]
    note = "What one unit of a typical feature adds to a label’s score, in the saved model."
    return _section("Top features", note if cards else "None stands out.", tag("div.cards", *cards))


def _card(label: str, weights: Mapping[str, float]) -> Markup:
    largest = max(map(abs, weights.values())) or 1.0
    items = (
        tag("li", _name(name), _bar(weight / largest), tag("span", f"{weight:+.2f}"))
        for name, weight in weights.items()
    )
    return tag("div", tag("h3", _name(label)), tag("ol", *items))


def _mistakes(evaluation: Results) -> Markup:
    total = evaluation.documents - evaluation.correct
    if not evaluation.mistakes:
        return _section("Worst errors", f"{counted(total, 'mistake')}.")
    rows = [
        (
            tag("td", _name(mistake.label or _NO_LABEL)),
            tag("td", _name(mistake.predicted or _NO_LABEL)),
            tag("td.number", percent(mistake.probability)),
            tag("td.document", tag("p", mistake.text, dir="auto"), tag("code", mistake.id)),
        )
        for mistake in evaluation.mistakes
    ]
    note = f"The most confident {len(rows):,} of {total:,}. Often it is the label that is wrong."
    headings = ("Label", "Predicted", "#Probability", "Document")
    return _section("Worst errors", note, _table("mistakes", headings, rows))


def _section(title: str, note: str, *content: Markup) -> Markup:
    return tag("section", tag("h2", title), *[tag("p.note", note)] * bool(note), *content)


def _table(kind: str, headings: Sequence[str], rows: Iterable[Sequence[Markup]]) -> Markup:
    """A heading that starts with `#` marks a column of numbers."""
    cells = (
        tag("th.number", heading[1:]) if heading[:1] == "#" else tag("th", heading)
        for heading in headings
    )
    lines = (tag("tr", *row) for row in (cells, *rows))
    return tag("div.scroll", tag(f"table.list.{kind}", *lines))


def _name(text: str) -> Markup:
    """The style sheet truncates a long name, so the tooltip has all of it."""
    return tag("bdi", text, title=text)


def _bar(share: float) -> Markup:
    return tag("span.bar", tag("i.against" if share < 0 else "i", style=f"width:{abs(share):.1%}"))
