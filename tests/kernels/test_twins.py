"""Each compiled kernel does what its plain definition says."""

import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dgm_cli.arrays.rows import Rows
from dgm_cli.arrays.types import offsets_of
from dgm_cli.compiled import is_compiled
from dgm_cli.kernels import (
    PLAIN_TWINS,
    characters,
    descent,
    evidence,
    keys,
    nesting,
    scanner,
    smo,
    sparse,
    tags,
    weighing,
)

pytestmark = pytest.mark.skipif(not is_compiled(), reason="the kernels are not compiled")

randoms = st.integers(0, 2**32).map(np.random.default_rng)
sizes = st.integers(0, 12)
# The first alphabet has every class of character that the scanner knows, so that they meet often.
AWKWARD = "ab1٣ ',.!$\t\n\x1c\x85\xa0é\u0301中文々カーのก\u0e49😀\U0001f3fd✓\ud800\0_²한"
texts = st.text(st.sampled_from(AWKWARD), max_size=30) | st.text(max_size=30)
methods = st.sampled_from([scanner.BY_WORD, scanner.BY_SPACE, scanner.WHOLE])
# Keys that crowd together, or lie at the ends, are the worst for hashing and interpolation.
key_lists = st.lists(st.integers(0, 2**64 - 1) | st.integers(0, 40), max_size=80)


def assert_twins(kernel, *arguments, tolerance=0):
    plain = PLAIN_TWINS[kernel.__name__]
    assert kernel is not plain
    results = [f(*arguments) for f in (kernel, plain)]
    for got, wanted in zip(*(r if isinstance(r, tuple) else [r] for r in results), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if tolerance:
            np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(got, wanted)


def assert_text_twins(kernel, text):
    plain = PLAIN_TWINS[kernel.__name__]
    assert kernel is not plain
    assert kernel(text) == plain(text)


def matrix(random, rows, width, dtype=np.float32):
    """Read-only CSR arrays of small counts, the columns of a row in any order."""
    counts = random.integers(0, 4, (rows, width)) * (random.random((rows, width)) < 0.6)
    made = Rows.from_dense(counts.astype(dtype)).move_columns(random.permutation(width), width)
    for array in (made.indptr, made.indices, made.data):
        array.flags.writeable = False
    return made.indptr, made.indices, made.data


def spans(random, count, width):
    """Items of which some are negative, and the offsets of `count` spans of them."""
    offsets = offsets_of(random.integers(0, 8, count))
    return random.integers(-1, width, offsets[-1], np.int32), offsets


@given(st.lists(st.tuples(methods, st.sampled_from(["", "to:", "列\x1f"]), texts), max_size=6))
@example([(scanner.BY_WORD, "", "é" * 200 + " " + "x" * 49), (scanner.BY_SPACE, "a:", "中" * 49)])
@example([(scanner.BY_WORD, "", " ".join(f"w{number % 9_000}" for number in range(10_000)))])
@example([(scanner.BY_WORD, "", "".join(map(chr, range(0, 0x32000, 13))))])
def test_scan(pieces):
    assert_twins(scanner.scan, pieces)


@given(key_lists, key_lists)
def test_number_and_find_keys(some, others):
    wanted = np.array(some + others + some, np.uint64)
    assert_twins(keys.number_keys, wanted)
    assert_twins(keys.find_keys, np.unique(np.array(some, np.uint64)), wanted)


@given(randoms, sizes, st.integers(1, 5))
def test_run_keys(random, count, size):
    term_keys = random.integers(2**64, size=6, dtype=np.uint64)
    sequence, starts = random.integers(6, size=20, dtype=np.int32), random.integers(16, size=count)
    assert_twins(keys.run_keys, term_keys, sequence, starts, size)


@given(st.lists(st.integers(0, 9)))
def test_number_items_in_place(items):
    distinct = list(dict.fromkeys(items))
    for number in (sparse.number_items, PLAIN_TWINS["number_items"]):
        array, numbers = np.array(items, np.int32), np.full(10, -1, np.int32)
        assert number(array, numbers, array).tolist() == distinct
        assert array.tolist() == [distinct.index(item) for item in items]
        assert numbers.tolist() == [distinct.index(n) if n in distinct else -1 for n in range(10)]


@given(randoms, sizes, sizes)
def test_sum_evidence(random, rows, width):
    indptr, indices, data = matrix(random, rows, width)
    weights, blocks = random.normal(size=width), random.integers(3, size=width, dtype=np.uint8)
    arguments = indptr, indices, data - 1, weights.astype(np.float32), blocks, 3
    assert_twins(evidence.sum_evidence, *arguments, tolerance=1e-12)


@given(randoms, sizes, st.sampled_from([np.uint8, np.int32, np.float64]))
def test_gather_spans(random, count, dtype):
    items = random.integers(0, 200, 30).astype(dtype)
    starts, offsets = random.integers(0, 25, count), offsets_of(random.integers(0, 6, count))
    assert_twins(sparse.gather_spans, items, starts, offsets)


@given(randoms, sizes, sizes, st.sampled_from([np.int32, np.float64]))
def test_renumber_and_move_entries(random, rows, width, dtype):
    indptr, indices, data = matrix(random, rows, width, dtype)
    new_columns = random.integers(-4, 9, width, np.int32)
    assert_twins(sparse.renumber, indices, new_columns)
    assert_twins(sparse.move_entries, indptr, indices, data, new_columns)


@given(randoms, sizes, sizes, sizes)
def test_count_items_and_parts(random, rows, items, width):
    parts, offsets = spans(random, items, width)
    assert_twins(sparse.count_items, parts, offsets, width)
    assert_twins(sparse.count_parts, *matrix(random, rows, items, np.int32), offsets, parts, width)


@given(randoms, sizes, sizes, st.sampled_from([None, np.int32, np.float32, np.float64]))
def test_sum_groups(random, rows, width, dtype):
    indptr, indices, data = matrix(random, rows, width, dtype or np.float32)
    offsets = np.sort(np.append(random.integers(0, rows + 1, 3), 0))
    chosen, factors = random.integers(max(rows, 1), size=rows), random.choice([1, 0.25], rows)
    summed = chosen, factors, offsets, width
    assert_twins(sparse.sum_groups, indptr, indices, data if dtype else None, *summed)


@given(randoms, sizes, sizes, st.sampled_from([np.float32, np.float64, np.uint8]))
def test_transpose(random, rows, width, dtype):
    assert_twins(sparse.transpose, *matrix(random, rows, width, dtype), width)


@given(randoms, sizes, sizes, sizes, st.sampled_from([np.float32, np.float64]))
def test_multiply(random, rows, inner, width, dtype):
    left, right = matrix(random, rows, inner), matrix(random, inner, width, dtype)
    assert_twins(sparse.multiply, *left, *right, width)


@given(
    randoms, st.lists(st.integers(1, 3), min_size=1, max_size=3), st.integers(0, 2), st.booleans()
)
def test_weigh_rows(random, group_sizes, frequency, normalise):
    def block():
        targets = np.empty(random.integers(0, 5), weighing.TARGET)
        targets["column"] = random.integers(-3, 9, len(targets)).clip(-1)
        targets["scale"] = random.choice([0, 0.5, 1, 7.3], len(targets))
        return *matrix(random, 6, len(targets), random.choice([np.int32, np.float32])), targets

    groups = [(random.choice([0.3, 1]), [block() for _ in range(size)]) for size in group_sizes]
    rows = random.integers(0, 6, random.integers(0, 9))
    assert_twins(weighing.weigh_rows, groups, rows, frequency, normalise, tolerance=1e-6)


@given(randoms, sizes, sizes, st.booleans(), st.sampled_from([1, descent.LANES]))
def test_sweep(random, rows, width, squared, lanes):
    problem = matrix(random, rows, width)
    signs, order = random.choice([-1.0, 1.0], (rows, lanes)), np.tile(random.permutation(rows), 2)
    bounds, ridges = np.full(rows, np.inf if squared else 0.05), np.full(rows, 0.5 * squared)
    start = random.uniform([[-0.3], [0.2]], [[0.3], [2]], (width + 1, 2, lanes)).astype(np.float32)
    states = []
    for sweep in (descent.sweep, PLAIN_TWINS["sweep"]):
        (alphas, curvatures, gradients), plane = np.zeros((3, rows, lanes)), start.copy()
        sweep(*problem, bounds, ridges, signs, alphas, curvatures, plane, order, gradients)
        states.append(np.concatenate([alphas, plane, gradients], axis=None))
    np.testing.assert_allclose(*states, atol=1e-4)


MARKUP = [
    *"<<>>/=\"' \n\x0b\0!?-aÉİ中",
    "--",
    "<!--",
    "-->",
    "--!>",
    "<a ",
    "</",
    "<title>",
    "</TITLE",
]
MARKUP += ["<script", "</scRipt", "<STYLE", "</style", "<sc", "<st", "ſ"]


@settings(max_examples=1_500)
@given(st.lists(st.sampled_from(MARKUP), max_size=14).map("".join))
def test_split_tags(markup):
    assert_text_twins(tags.split_tags, markup)


TAG_NAMES = ["", "br", "/br", "b", "/b", "p", "/p", "td", "tr", "/td", "table", "/table", "/"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(TAG_NAMES), max_size=20))
@example(["p", *["b"] * nesting.DEEPEST_SEARCH, "/p", "/b", "/p"])
def test_nest_tags(names):
    arguments = names, frozenset({"", "br"}), {"table": ("p",), "tr": ("td", "tr")}
    assert nesting.nest_tags is not PLAIN_TWINS["nest_tags"]
    assert nesting.nest_tags(*arguments) == PLAIN_TWINS["nest_tags"](*arguments)


@settings(max_examples=500)
@given(texts)
@example(" \n a \t b\u3000\n \n\x85c\u3000")
def test_collapse_spaces(text):
    assert_text_twins(tags.collapse_spaces, text)


@cache
def character_class_twins(pattern):
    plain = runpy.run_path(Path(characters.__file__).with_name("characters.py"))["CharacterClass"]
    return characters.CharacterClass(pattern), plain(pattern)


@settings(max_examples=500)
@given(st.sampled_from([r"[\w.]", r"[^\sa]", "[中😀é]"]), texts, sizes, st.integers(0, 40))
def test_character_class(pattern, text, at, stop):
    compiled, plain = character_class_twins(pattern)
    assert compiled.run_end(text, at) == plain.run_end(text, at)
    assert compiled.run_end(text, at, stop) == plain.run_end(text, at, stop)
    assert compiled.run_start(text, at) == plain.run_start(text, at)
    assert compiled.occurs_in(text) == plain.occurs_in(text)


@given(randoms, sizes, sizes)
def test_sums_and_parts_of_a_dense_matrix(random, height, width):
    matrix = random.normal(size=(9, 7))
    rows, columns = random.integers(9, size=height), random.integers(7, size=width)
    assert_twins(smo.sum_rows, matrix, rows, random.normal(size=height), tolerance=1e-12)
    assert_twins(smo.submatrix, matrix, rows, columns)
