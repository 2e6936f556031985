"""A million documents: memory, and time against a tenth of them."""

import json
from functools import partial
from itertools import cycle

from tests.benchmarks.bench import TEXTBOOK_BAYES, expect, lines_of, remove, stored
from tests.benchmarks.copies import copied_rows
from tests.benchmarks.measure import Job, dgm, run
from tests.benchmarks.report import COST_COLUMNS, MB, Target, cost_cells, say, table

_DOCUMENTS = 1_000_000
_LONGEST = 1_500  # bytes of a posting, which makes a million of them a little over 1 GB
_COMMANDS = ("tokenize", TEXTBOOK_BAYES, "rank-features", "predict")


def in_one_file(bench):
    def fill(rows, folder):
        with (folder / "documents.tsv").open("wb") as file:
            file.writelines(rows)

    _measure(bench, "rows", fill)


def in_a_file_each(bench):
    def fill(rows, folder):
        for number, row in enumerate(rows):
            label, text = row.split(b"\t", 1)
            path = folder / "documents" / label.decode() / f"{number:07}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"%s%d" % (text, number % 1000))  # a few postings are the same

    _measure(bench, "files", fill)


def records(bench):
    """JSON records through `predict --keep-columns`, with the memory of all processes together."""
    train, total = bench.corpus("text/mr") / "train.tsv", bench.size(_DOCUMENTS)

    def fill(folder):
        texts = cycle(line.partition("\t")[2] for line in lines_of(train))
        with (folder / "records.jsonl").open("w", encoding="utf-8") as file:
            for number, text in zip(range(total), texts, strict=False):
                user = {"age": number % 90, "tags": ["a", "b"], "note": None}
                print(json.dumps({"n": number, "text": text, "user": user}), file=file)

    [source] = bench.generated(f"records-{total}", fill).iterdir()
    store, output = bench.scratch() / "store", bench.scratch() / "records.jsonl"
    run(dgm("tokenize", train, "-s", store), dgm("train-svm", "-s", store))
    command = dgm("predict", source, "-s", store, "-j", 2, "--keep-columns", "--output", output)
    (cost,) = bench.time(Job([command]))
    with output.open("rb") as lines:
        expect("records", sum(1 for _ in lines), total)
    say(f"{total:,} records, {source.stat().st_size / MB:,.0f} MB, on two workers.")
    row = "`predict --keep-columns`", *cost_cells(cost), Target("<", 500).judge(cost.summed / MB)
    table(("Work", *COST_COLUMNS, "Target, MB"), [row])


def _measure(bench, form, fill):
    news, jobs, stores = bench.corpus("text/20ng") / "train.tsv", [], {}
    for total in (bench.size(_DOCUMENTS) // 10, bench.size(_DOCUMENTS)):
        rows = copied_rows(news, total, _LONGEST)
        [source] = bench.generated(f"{form}-{total}", partial(fill, rows)).iterdir()
        store = stores[total] = bench.scratch() / "store"
        jobs += [
            Job([dgm("tokenize", source, "-s", store)], partial(remove, store)),
            Job([dgm(*TEXTBOOK_BAYES.split(), "-s", store)]),
            Job([dgm("rank-features", "-s", store)]),
            Job([dgm("predict", source, "-s", store)]),
        ]
    costs = bench.time(*jobs)
    small, large = costs[: len(_COMMANDS)], costs[len(_COMMANDS) :]
    for (total, store), predicted in zip(stores.items(), (small[-1], large[-1]), strict=True):
        expect("stored documents", stored(store)["documents"], total)
        expect("predictions", len(predicted.rows), total)
    size = sum(path.stat().st_size for path in (source, *source.rglob("*")) if path.is_file())
    few, many = (stored(store)["terms"] for store in stores.values())
    say(f"{total:,} {form}, {size / MB:,.0f} MB, with {many:,} terms; a tenth has {few:,}.")
    table(
        ("Work", *COST_COLUMNS, "Target, MB", "Wall on a tenth", "Ratio", "Target"),
        map(_row, _COMMANDS, small, large),
    )


def _row(command, small, large):
    ratio = large.wall / small.wall
    memory = (*cost_cells(large), Target("<", 500).judge(large.peak / MB))
    return (
        f"`{command}`",
        *memory,
        f"{small.wall:.2f} s",
        f"{ratio:.1f}",
        Target("≤", 12).judge(ratio),
    )


PARTS = {"scale.rows": in_one_file, "scale.files": in_a_file_each, "scale.records": records}
