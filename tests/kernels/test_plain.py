import random

import pytest

from tests.driver import ROOT

DAMAGE = [*(bytes([byte]) for byte in b'\n\r\t :;@.<>"(=/\0\xe9'), "中😀".encode(), b"://", b""]


@pytest.mark.parametrize("trainer", [["train-nb", "--kind", "bernoulli"], ["train-svm"]])
def test_the_main_job_gives_the_same_without_compiled_kernels(dgm, samples, trainer):
    lines = (samples / "topics" / "train.tsv").read_text().splitlines(keepends=True)
    dgm.write("train.tsv", "".join(lines[:30]) + "cooking\t红烧肉很好吃 😀\n")
    results = []
    for plain in "01":
        env = {"DGM_PLAIN": plain, "DGM_STORE": f"store-{plain}"}
        dgm("tokenize", "train.tsv", env=env)
        dgm(*trainer, "--no-calibrate", env=env)
        results.append(dgm.json("predict", samples / "topics" / "test.tsv", env=env))
    assert len(results[0]) == 40
    for compiled, plain in zip(*results, strict=True):
        assert plain["scores"] == pytest.approx(compiled["scores"], abs=1e-3)


def test_compiled_modules_read_mail_as_their_source_does(dgm, samples):
    """Cython is not quite Python: it infers C types, and refuses subclasses of the built-ins."""
    generator = random.Random(0)
    paths = [*ROOT.glob("tests/data/mail*/*.eml"), *samples.glob("mail/*/cur/*")]
    for number, path in enumerate(sorted(paths)):
        raw = bytearray(path.read_bytes()[:5_000])
        dgm.write(f"box/cur/{number}", bytes(raw))
        for _ in range(30):
            at = generator.randrange(len(raw) + 1)
            raw[at : at + generator.randrange(2)] = generator.choice(DAMAGE)
        dgm.write(f"box/cur/{number}-damaged", bytes(raw))
    compiled, plain = (dgm("tokenize", "--print", "box", env={"DGM_PLAIN": on}) for on in "01")
    assert len(compiled.rows) == 2 * len(paths)
    assert compiled.rows == plain.rows


def test_the_version_says_when_the_plain_kernels_run(dgm):
    assert "plain Python kernels" in dgm("--version", env={"DGM_PLAIN": "1"}).stdout
