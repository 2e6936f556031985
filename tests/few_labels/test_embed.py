"""`tokenize --embed`: the vectors, the store that keeps them, and finding the encoder."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.driver import clean_environment
from tests.few_labels.encoders import (
    HUB_NAME,
    hub_with,
    stored_vectors,
    token_vectors,
    vectors_of_tokens,
    write_encoder,
)
from tests.few_labels.sheets import as_csv, files_of, half_labelled, info, inspected, messages

ROWS = [*messages(4), *messages(3, own_words=9), ("billing", "what it has never seen")]
POOLINGS = [
    (None, lambda tokens: tokens.mean(0)),
    ({"pooling_mode_cls_token": True}, lambda tokens: tokens[0]),
    ({"pooling_mode_cls_token": False, "pooling_mode_max_tokens": True}, lambda t: t.max(0)),
    ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda tokens: tokens.sum(0)),
    ({"pooling_mode_weightedmean_tokens": True}, lambda t: np.arange(1, len(t) + 1) @ t),
    ({"pooling_mode": "lasttoken"}, lambda tokens: tokens[-1]),
    ({"pooling_mode": ["cls", "mean"]}, lambda tokens: np.append(tokens[0], tokens.mean(0))),
]


def assert_vectors(dgm, expected):
    for found, wanted in zip(stored_vectors(dgm).values(), expected, strict=True):
        assert found == pytest.approx(wanted / np.linalg.norm(wanted), abs=1e-3)


@pytest.fixture
def small(dgm):
    return dgm.write("small.csv", as_csv(ROWS)).name


@pytest.mark.parametrize(("config", "pool"), POOLINGS)
def test_the_pooling_is_the_encoders_own(dgm, small, config, pool):
    write_encoder(dgm.folder / "e", settings={"1_Pooling/config.json": config} if config else {})
    dgm("tokenize", small, "--embed", "e")
    assert_vectors(dgm, [pool(vectors_of_tokens(text)) for _, text in ROWS])


def test_so_are_the_length_and_the_letter_case(dgm):
    settings = {"max_seq_length": 4, "do_lower_case": True}
    write_encoder(dgm.folder / "e", settings={"sentence_bert_config.json": settings})
    dgm.write("a.csv", as_csv((label, f"<p>{text.upper()}</p>") for label, text in ROWS))
    dgm("tokenize", "a.csv", "--embed", "e/onnx/model.onnx", "--strip-html", "--stem", "english")
    assert_vectors(dgm, [vectors_of_tokens(text, most=4).mean(0) for _, text in ROWS])


def test_it_sticks_and_each_vector_is_computed_once(dgm, sheet, encoder):
    assert "Encoded 600 documents" in dgm("tokenize", sheet, "--embed", encoder).stderr
    dgm.write(sheet, as_csv([*half_labelled(messages(600), 40), ("", "one more")]))
    assert "Encoded 1 document." in dgm("tokenize", sheet).stderr
    shutil.rmtree(encoder)  # labels and training need only the stored vectors
    dgm.write(sheet, as_csv(half_labelled(messages(600), 50)))
    assert "10 relabelled" in dgm("tokenize", sheet).stderr
    dgm("train-svm")
    assert info(dgm)["encoder"] == inspected(dgm)["encoder"]
    assert info(dgm)["encoder"]["name"] == str(encoder)


def test_a_store_gains_vectors_only_all_at_once(dgm, samples, small, encoder):
    sources = (
        small,
        dgm.write("twice.csv", as_csv([("returns", "same")] * 2)),
        samples / "mail/inbox",
    )
    dgm("tokenize", *sources)
    before, facts = files_of(dgm.store), info(dgm)
    assert "lack 14 documents" in dgm("tokenize", small, "--embed", encoder, code=2).stderr
    assert files_of(dgm.store) == before
    assert "0 added, 0 relabelled, 22 known" in dgm("tokenize", *sources, "--embed", encoder).stderr
    assert len(stored_vectors(dgm)) == info(dgm)["documents"] == 22
    assert info(dgm)["labels"] == facts["labels"]
    again = dgm("tokenize", *sources).stderr
    assert "22 known" in again
    assert "Encoded" not in again


def test_vectors_stay_with_their_documents(dgm, encoder):
    rows = messages(36)
    for start in range(0, 36, 4):  # enough segments to be merged
        part = dgm.write(f"{start}.csv", as_csv(rows[start : start + 4]))
        dgm("tokenize", part, "--embed", encoder)
    dgm("forget", "--label", "delivery")
    dgm("store", "compact")
    dgm("store", "export", "all.jsonl")
    shutil.rmtree(dgm.store)
    dgm("store", "import", "all.jsonl")
    dgm("store", "check")
    assert_vectors(dgm, [vectors_of_tokens(t).mean(0) for label, t in rows if label != "delivery"])


def test_vectors_of_two_encoders_or_of_none_never_mix(dgm, small, encoder):
    other = write_encoder(dgm.folder / "other", token_vectors(seed=1))
    dgm("tokenize", small, "--embed", encoder)
    dgm("store", "export", "ours.jsonl")
    before = files_of(dgm.store)
    assert "has vectors from the encoder" in dgm("tokenize", small, "--embed", other, code=2).stderr
    for store, options in (("plain", ()), ("another", ("--embed", other))):
        dgm("tokenize", dgm.write("b.csv", as_csv(messages(9, seed=5))), "-s", store, *options)
        dgm("store", "export", "theirs.jsonl", "-s", store)
        assert "has vectors from" in dgm("store", "import", "theirs.jsonl", code=2).stderr
        assert (
            "has vectors from" in dgm("store", "import", "ours.jsonl", "-s", store, code=2).stderr
        )
        assert "differ in --embed" in dgm("train-svm", "--base", store, code=2).stderr
    assert files_of(dgm.store) == before


@pytest.mark.parametrize("vector", [None, "AAAA", "not base 64", "AHw" * 7 + "A=="])
def test_an_export_with_a_wrong_vector_is_refused(dgm, small, encoder, vector):
    dgm("tokenize", small, "--embed", encoder)
    lines = dgm("store", "export", "-").records
    lines[2]["vector"] = vector
    dgm.write("bad.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    failure = dgm("store", "import", "bad.jsonl", "-s", "new", code=65)
    assert "bad.jsonl:3: its vector" in failure.stderr


@pytest.mark.parametrize(
    ("file", "content", "complaint"),
    [
        ("onnx/model.onnx", None, "has no ONNX file"),
        ("onnx/model.onnx", "version https://git-lfs.github.com/spec/v1", "cannot be loaded"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", "{", "cannot be loaded"),
        ("1_Pooling/config.json", '{"pooling_mode": "median"}', "no pooling that dgm knows"),
        ("sentence_bert_config.json", "[", "sentence_bert_config.json is not JSON"),
    ],
)
def test_a_broken_encoder_is_named_and_no_store_is_made(
    dgm, small, encoder, file, content, complaint
):
    path = dgm.write(f"encoder/{file}", content or "")
    if content is None:
        path.unlink()
    failure = dgm("tokenize", small, "--embed", encoder, code=65).stderr
    assert complaint in failure
    assert str(encoder) in failure
    assert failure.count("\n") == 1
    assert not dgm.store.exists()


def test_where_it_cannot_apply(dgm, samples, small, encoder):
    table = samples / "accounts/train.csv"
    assert "is for text" in dgm("tokenize", table, "--table", "--embed", encoder, code=2).stderr
    assert "--print" in dgm("tokenize", small, "--print", "--embed", encoder, code=2).stderr
    assert "no encoder at ./gone" in dgm("tokenize", small, "--embed", "./gone", code=66).stderr
    dgm("tokenize", small)
    assert "encoder" not in info(dgm)
    assert "with --embed" in dgm("train-svm", "--encoder-weight", 1, code=2).stderr


@pytest.mark.slow
def test_a_name_is_downloaded_once_and_without_its_code(dgm, sheet, encoder):
    dgm.write("encoder/modeling.py", "raise SystemExit")
    dgm.write("encoder/pytorch_model.bin", "a pickle")
    dgm.write("encoder/1_Pooling/config.json", '{"pooling_mode": "max"}')
    with hub_with(encoder) as (address, asked):
        env = {
            "HF_ENDPOINT": address,
            "HF_HUB_CACHE": dgm.folder / "cache",
            "NO_PROXY": "127.0.0.1",
        }
        assert dgm("tokenize", sheet, "--embed", HUB_NAME, "-q", env=env).stderr == ""
        fetched = {path.split("/resolve/main/")[1] for path in asked if "/resolve/" in path}
        assert fetched == {"tokenizer.json", "1_Pooling/config.json", "onnx/model.onnx"}
        asked.clear()
        dgm("tokenize", "test.csv", "--embed", HUB_NAME, "-s", "second", env=env)
        dgm("train-svm", env=env)
        answers = dgm("predict", "test.csv", env=env).rows
        assert asked == []
        assert inspected(dgm)["encoder"]["revision"] == "a" * 40

        shutil.rmtree(dgm.folder / "cache")  # as on another machine
        assert dgm("predict", "test.csv", env=env).rows == answers
        assert (
            "cannot be downloaded"
            in dgm("tokenize", sheet, "--embed", "a/b", env=env, code=66).stderr
        )

    shutil.rmtree(dgm.folder / "cache")
    before = files_of(dgm.store)
    for command in (("predict", "test.csv"), ("tokenize", "test.csv")):
        failure = dgm(*command, env=env, code=66)
        assert "is not cached, and cannot be downloaded" in failure.stderr
        assert failure.stdout == ""
    assert files_of(dgm.store) == before
    assert dgm("predict", "test.csv", env=env | {"DGM_ENCODER": encoder}).rows == answers


@pytest.mark.slow
def test_without_the_extra_only_the_encoder_is_missed(dgm, sheet, encoder):
    dgm("tokenize", sheet, "--embed", encoder, "-s", "embedded")
    dgm("train-svm", "-s", "embedded")
    for module in ("onnxruntime", "tokenizers", "huggingface_hub"):
        dgm.write(f"absent/{module}.py", "raise ImportError('not installed')")
    without = {"env": {"PYTHONPATH": dgm.folder / "absent"}, "fresh": True}
    for command in (("tokenize", sheet, "--embed", encoder), ("predict", sheet, "-s", "embedded")):
        assert "pip install '.[embed]'" in dgm(*command, code=2, **without).stderr
    for command in (("tokenize", sheet), ("train-svm", "--use-unlabelled"), ("suggest",)):
        dgm(*command, **without)


def test_onnxruntime_is_told_not_to_report_before_it_is_imported(dgm, small, encoder):
    dgm.write(
        "spy/onnxruntime.py", "import os\nraise ImportError(os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    environment = clean_environment() | {"PYTHONPATH": str(dgm.folder / "spy")}
    del environment["ORT_DISABLE_TELEMETRY"]
    command = [sys.executable, "-m", "dgm_cli", "tokenize", small, "--embed", os.fspath(encoder)]
    done = subprocess.run(command, cwd=dgm.folder, env=environment, capture_output=True, text=True)
    assert "needs onnxruntime (1)" in done.stderr


@pytest.mark.slow
def test_a_real_encoder_knows_words_that_training_never_saw(dgm, samples):
    name = "Xenova/all-MiniLM-L6-v2"
    result = dgm("tokenize", samples / "topics/train.tsv", "--embed", name, code=None)
    if "cannot be downloaded" in result.stderr:
        pytest.skip(f"{name} is not cached, and there is no network")
    assert result.code == 0, result.stderr
    dgm("train-svm", "--encoder-weight", 1)
    texts = ["NASA astronaut", "Messi", "lasagne", "Nasdaq", "begonias"]
    together = dgm("predict", stdin="\n".join(texts)).rows
    assert [row[1] for row in together] == [
        "astronomy",
        "football",
        "cooking",
        "finance",
        "gardening",
    ]
    assert dgm("predict", stdin=texts[3]).rows[0][1:] == together[3][1:]
