"""`store check` finds damage, and its advice works."""

import shutil

import pytest

from dgm_cli.errors import CheckError, DataError
from dgm_cli.ingestion.maintenance import check_store
from dgm_cli.records import SILENT
from tests.store.stores import ROWS, add_singly, files, held, leftovers


def flip(path, place):
    with path.open("r+b") as stream:
        stream.seek(place)
        byte = stream.read(1)[0]
        stream.seek(place)
        stream.write(bytes([byte ^ 1 << place % 8]))


@pytest.mark.slow
def test_a_bit_flipped_in_any_byte_is_found(dgm):
    add_singly(dgm, 1)
    for name, content in files(dgm.store).items():
        for place in range(len(content)):
            flip(dgm.store / name, place)
            with pytest.raises((CheckError, DataError)) as caught:
                check_store(dgm.store, SILENT)
            assert caught.type is CheckError or "newer dgm" in str(caught.value), (name, place)
            flip(dgm.store / name, place)
    assert "every checksum right" in dgm("store", "check").stderr


DAMAGE = {
    "flipped": lambda path, other: flip(path, 500),
    "missing": lambda path, other: path.unlink(),
    "emptied": lambda path, other: path.write_bytes(b""),
    "exchanged": lambda path, other: shutil.copy(other, path),
}


@pytest.mark.parametrize(
    ("damage", "part"), [*((each, "segment") for each in DAMAGE), ("missing", "roster")]
)
def test_repair_keeps_the_rest_and_tokenizing_again_restores_all(dgm, damage, part):
    dgm("tokenize", dgm.write("a.csv", ROWS))
    dgm("tokenize", dgm.write("a.csv", ROWS + "ham,later\n"))
    whole = held(dgm.store)
    first, second = sorted(dgm.store.glob(f"*/*.{part}"))
    DAMAGE[damage](first, second)
    before = files(dgm.store)
    said = dgm("store", "check", code=1).stderr
    assert f"{first.name} is damaged" in said
    assert "affects 4 documents" in said
    assert "--repair" in said
    assert "dgm store check" in dgm("train-nb", code=65).stderr
    assert files(dgm.store) == before

    dgm("store", "check", "--repair")
    assert held(dgm.store) == ["ham: later"]
    dgm("tokenize", "a.csv")
    assert held(dgm.store) == whole
    assert not leftovers(dgm.store)


def test_segments_without_a_manifest_are_never_taken_for_an_empty_store(dgm):
    add_singly(dgm, 1)
    (dgm.store / "manifest.json").unlink()
    before = files(dgm.store)
    assert "backup" in dgm("store", "check", "--repair", code=1).stderr
    dgm("tokenize", "single.csv", code=65)
    assert files(dgm.store) == before


def test_the_model_in_the_store_is_checked_too(dgm):
    add_singly(dgm, 2)
    dgm("train-nb")
    flip(dgm.model, 500)
    assert "dgm train-nb" in dgm("store", "check", code=1).stderr
    dgm("train-nb")
    dgm("store", "check")
