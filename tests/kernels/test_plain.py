import pytest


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


def test_the_version_says_when_the_plain_kernels_run(dgm):
    assert "plain Python kernels" in dgm("--version", env={"DGM_PLAIN": "1"}).stdout
