"""An evaluation as one web page that needs no other file, no script and no network."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources

from dgm_cli.evaluation import plots
from dgm_cli.evaluation.markup import Markup, tag
from dgm_cli.evaluation.plots import Curve
from dgm_cli.evaluation.summary import Evaluation
from dgm_cli.evaluation.wording import headlines, method, percent
from dgm_cli.metrics.confusion import CALIBRATION_BINS, Confusion
from dgm_cli.records import counted

_MOST_CLASSES = 60
_MOST_UPRIGHT = 8  # labels across the matrix; more are turned on their side
_MOST_ROOMY = 24
_COMMONEST = 12
_ROUND_PRECISIONS = (0.9, 0.95, 0.99)
_HEAD = Markup(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    """content="default-src 'none'; style-src 'unsafe-inline'">"""
)


def page(found: Evaluation, strongest: Mapping[str, Mapping[str, float]]) -> str:
    """`strongest` has the weights of each label's top features."""
    style = resources.files(__package__).joinpath("report.css").read_text("utf-8")
    title = tag("title", f"Evaluation: {found.subject}")
    tiles = (
        tag("div", tag("dt", name), tag("dd.value", value), tag("dd", detail))
        for name, value, detail in headlines(found)
    )
    body = tag(
        "body",
        _header(found),
        tag("dl.tiles", *tiles),
        _section("Curves", "", tag("div.plots", *_figures(found))),
        tag("div.pair", _confusion(found), _classes(found.confusion)),
        _mistakes(found),
        _features(found, strongest),
    )
    head = tag("head", _HEAD, title, tag("style", Markup(style)))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _header(found: Evaluation) -> Markup:
    return tag(
        "header",
        tag("h1", "Evaluation"),
        tag("p.subject", tag("b", counted(found.documents, "document")), ": ", found.subject),
        tag("code", found.recipe),
        *(tag("p.note", note) for note in filter(None, [method(found)])),
        *(tag("p.caveat", caveat[0].upper() + caveat[1:]) for caveat in found.caveats),
    )


def _figures(found: Evaluation) -> Iterator[Markup]:
    coloured = zip(found.rankings.items(), plots.COLOURS, strict=False)
    curves = [Curve(label, colour, ranking) for (label, ranking), colour in coloured]
    if pooled := found.pooled_ranking:
        curves.append(Curve("all labels pooled", plots.GREY if curves else plots.BLUE, pooled))
    if curves:
        areas = [_key(c.colour, c.name, f"{1 - c.ranking.area_above_roc:.4f}") for c in curves]
        spam, verdict = found.spam_figures, None
        if spam:
            verdict = spam.false_positive_rate or 0.0, spam.spam_recall or 0.0
            areas.append(_key(plots.ORANGE, "the verdict’s threshold", ""))
        yield _figure("ROC", "with its area", plots.roc_plot(curves, verdict), areas)
        means = [_key(c.colour, c.name, f"{c.ranking.average_precision:.4f}") for c in curves]
        plot = plots.precision_recall_plot(curves)
        yield _figure("Precision and recall", "with average precision", plot, means)
    else:
        yield tag("p.note", "ROC and precision-recall curves need documents of both labels.")
    key = _key(plots.BLUE, f"{CALIBRATION_BINS} bins, sized by documents", "")
    plot = plots.reliability_plot(found.reliability)
    yield _figure("Reliability", "ideally on the diagonal", plot, [key])
    yield _coverage_figure(found)


def _coverage_figure(found: Evaluation) -> Markup:
    curve, chosen = found.coverage_curve, None
    keys = []
    for precision in _ROUND_PRECISIONS:
        coverage = curve.coverage[curve.precision >= precision].max(initial=0)
        keys.append(
            _key(plots.BLUE, f"coverage at {precision:.0%} precision", percent(coverage, 1))
        )
    if found.coverage and found.coverage.covered_accuracy is not None:
        chosen = found.coverage.coverage, found.coverage.covered_accuracy
        least = f"{found.coverage.min_probability:.4g}"
        keys.append(_key(plots.ORANGE, "the least probability", least))
    plot = plots.coverage_plot(curve, chosen)
    return _figure("Precision and coverage", "surest answers first", plot, keys)


def _figure(title: str, remark: str, plot: Markup, keys: Iterable[Markup]) -> Markup:
    caption = tag("figcaption", tag("b", title), " ", remark)
    return tag("figure", caption, plot, tag("ul.legend", *keys))


def _key(colour: str, name: str, figure: str) -> Markup:
    return tag("li", tag("i", style=f"background:{colour}"), _name(name), tag("span", figure))


def _confusion(found: Evaluation) -> Markup:
    confusion = found.confusion
    size, parts = len(confusion.labels), []
    note = f"{size:,} labels are too many for a matrix."
    if size <= _MOST_CLASSES:
        predicted = "likeliest label (not verdict)" if found.spam_figures else "predicted"
        note = f"True label down, {predicted} across. Shaded by share of the row."
        parts.append(_matrix(confusion))
    if size > _MOST_UPRIGHT and (cells := confusion.commonest(_COMMONEST)):
        rows = [
            (tag("td", _name(truth)), tag("td", _name(given)), tag("td.number", f"{count:,}"))
            for truth, given, count in cells
        ]
        parts.append(_table("pairs", ("Most confused", "Taken for", "#Times"), rows))
    return _section("Confusion matrix", note, tag("div.beside", *parts))


def _matrix(confusion: Confusion) -> Markup:
    labels = confusion.labels
    rows = [tag("tr", tag("td"), *(tag("th", _name(label), scope="col") for label in labels))]
    for truth, counts in zip(labels, confusion.matrix().tolist(), strict=True):
        cells = (_cell(truth, *each, sum(counts)) for each in zip(labels, counts, strict=True))
        rows.append(tag("tr", tag("th", _name(truth), scope="row"), *cells))
    size = ".turned" * (len(labels) > _MOST_UPRIGHT) + ".dense" * (len(labels) > _MOST_ROOMY)
    return tag("div.scroll", tag(f"table.matrix{size}", *rows))


def _cell(truth: str, predicted: str, count: int, total: int) -> Markup:
    if not count:
        return tag("td.none")
    depth = 0.1 + 0.9 * (count / total) ** 0.5  # mistakes are small shares, and must still show
    kind = ("td.right" if truth == predicted else "td.wrong") + ".deep" * (depth > 0.7)
    title = f"{truth} → {predicted}: {count:,} of {total:,}"
    return tag(kind, f"{count:,}", style=f"--depth:{depth:.2f}", title=title)


def _classes(confusion: Confusion) -> Markup:
    shown, total = confusion.costliest(_MOST_CLASSES), len(confusion.labels)
    rows = [
        (
            tag("td", _name(label)),
            *(tag("td.number", percent(share, 1)) for share in (own.precision, own.recall, own.f1)),
            tag("td.gauge", _bar(own.f1)),
            tag("td.number", f"{own.support:,}"),
        )
        for label, own in shown.items()
    ]
    note = f"The {len(shown)} of {total:,} that lose most documents." if len(shown) < total else ""
    heads = ("Label", "#Precision", "#Recall", "#F1", "", "#Support")
    return _section("Labels", note, _table("classes", heads, rows))


def _features(found: Evaluation, strongest: Mapping[str, Mapping[str, float]]) -> Markup:
    labels = list(strongest if len(strongest) <= _MOST_CLASSES else ())
    labels = labels or list(found.confusion.costliest(_MOST_CLASSES))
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


def _mistakes(found: Evaluation) -> Markup:
    total = found.documents - found.confusion.correct
    if not found.mistakes:
        return _section("Worst errors", f"{counted(total, 'mistake')}.")
    rows = [
        (
            tag("td", _name(mistake.label)),
            tag("td", _name(mistake.predicted)),
            tag("td.number", percent(mistake.probability)),
            tag("td.document", tag("p", mistake.text, dir="auto"), tag("code", mistake.id)),
        )
        for mistake in found.mistakes
    ]
    note = f"The most confident {len(rows):,} of {total:,}. Often it is the label that is wrong."
    heads = ("Label", "Predicted", "#Probability", "Document")
    return _section("Worst errors", note, _table("mistakes", heads, rows))


def _section(title: str, note: str, *content: Markup) -> Markup:
    return tag("section", tag("h2", title), *[tag("p.note", note)] * bool(note), *content)


def _table(kind: str, heads: Sequence[str], rows: Iterable[Sequence[Markup]]) -> Markup:
    """A head that starts with `#` is over numbers."""
    cells = (tag("th.number", head[1:]) if head[:1] == "#" else tag("th", head) for head in heads)
    lines = (tag("tr", *row) for row in (cells, *rows))
    return tag("div.scroll", tag(f"table.list.{kind}", *lines))


def _name(text: str) -> Markup:
    """The style sheet cuts a long one short, so hovering gives it whole."""
    return tag("bdi", text, title=text)


def _bar(share: float) -> Markup:
    return tag("span.bar", tag("i.against" if share < 0 else "i", style=f"width:{abs(share):.1%}"))
