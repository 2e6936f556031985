"""What any command does with the paths and the shared options that it is given."""

import bz2
import gzip
import lzma

import pytest

from tests.docs.reference import commands

SHARED = ("--seed", "--jobs", "-j", "--strict", "--store", "-s", "--model", "-m", "--format")
DATA = "spam\tcheap pills\nspam\tcheap loans\nham\tlunch today\nham\tlunch soon\n"


@pytest.fixture
def dgm(dgm):
    dgm("tokenize", dgm.write("data.tsv", DATA))
    return dgm


@pytest.mark.parametrize(
    "command",
    [
        "store export",
        "store export --as npz",
        "store export --as libsvm",
        "train-nb -m",
        "lm-next --save",
        "lm-score data.tsv --save",
    ],
)
def test_only_an_empty_file_or_one_of_its_own_kind_is_replaced(dgm, command):
    assert "data.tsv exists" in dgm(*command.split(), "data.tsv", code=2).stderr
    assert (dgm.folder / "data.tsv").read_text() == DATA
    path = dgm.write("out", "")
    dgm(*command.split(), path)
    assert path.stat().st_size
    dgm(*command.split(), path)


def test_one_kind_of_dgm_file_does_not_replace_another(dgm):
    dgm("train-nb")
    dgm("lm-next", "--save", dgm.model, code=2)
    dgm("lm-next", "--save", "words.lm")
    dgm("train-nb", "-m", "words.lm", code=2)
    dgm("store", "export", "backup")
    dgm("store", "export", "backup", "--as", "libsvm", code=2)


def test_a_damaged_model_is_replaced_by_retraining(dgm):
    dgm("train-nb", "-m", "model")
    whole = (dgm.folder / "model").read_bytes()
    damaged = [("model", rest) for rest in (whole[:7], whole[:200], bytes(100) + whole[100:])]
    for name, content in [*damaged, ("any.joblib", b"rubbish"), (dgm.model, b"rubbish")]:
        dgm("train-nb", "-m", dgm.write(name, content))
        assert dgm("predict", "-m", name, stdin="cheap\n").rows[0][1] == "spam"


@pytest.mark.parametrize(("ending", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_an_export_is_compressed_as_its_name_says(dgm, ending, library):
    path, plain = dgm.folder / f"b.jsonl.{ending}", dgm("store", "export").raw
    for _ in range(2):
        dgm("store", "export", path)
    assert library.decompress(path.read_bytes()) == plain
    dgm("store", "import", path, "-s", "copy")
    assert dgm("store", "export", "-s", "copy").raw == plain
    cut = path.read_bytes()[:-9]
    assert "cut short" in dgm("store", "import", "-s", "other", stdin=cut, code=65).stderr
    dgm("store", "export", f"b.npz.{ending}", code=2)


def test_a_leading_tilde_is_the_home_folder(dgm):
    dgm.write("home/words", "today\nsoon\ncheap\nlunch\n")
    dgm.write("home/alphas", "cheap 2\n")
    dgm.write("home/list", "data.tsv\n")
    dgm.write("home/rows.tsv", DATA)
    env = {"HOME": dgm.folder / "home", "DGM_STORE": "~/st", "DGM_MODEL": "~/model"}
    for command in [
        "tokenize --files-from=~/list --vocabulary=~/words",
        "tokenize ~/rows.tsv --store=~/other --stop-words=~/words",
        "train-nb --kind multinomial --features=~/words --alpha=~/alphas",
        "predict data.tsv --model=~/model",
        "lm-next --save=~/lm",
        "lm-next --lm=~/lm",
        "store export ~/backup",
        "store import ~/backup",
    ]:
        dgm(*command.split(), env=env)
    made = {path.name for path in (dgm.folder / "home").iterdir()}
    assert made >= {"st", "other", "model", "lm", "backup"}
    assert not (dgm.folder / "~").exists()


def test_every_command_has_each_shared_option_once():
    for name, command in commands():
        spellings = [spelling for option in command.params for spelling in option.opts]
        for shared in SHARED:
            assert spellings.count(shared) == 1, (name, shared)


def test_shared_options_that_a_command_has_no_use_for_change_nothing(dgm):
    dgm("train-nb", "--strict", "--format", "csv")
    mail = "From: a@example.org\nSubject: cheap pills\n\ncheap\n"
    plain = dgm("filter", stdin=mail)
    assert dgm("filter", "--seed", 3, "-j", 2, "--strict", stdin=mail) == plain
    assert dgm("filter", "--format", "jsonl", stdin=mail).stdout == plain.stdout
    assert dgm("store", "info", "-m", "absent").stdout == dgm("store", "info").stdout
    assert "--seed" not in dgm("filter", "--help").stdout
    for command in ("lm-next", "lm-score"):
        assert "--lm" in dgm(command, "-m", "x", code=2).stderr
        dgm(command, stdin="cheap\n", env={"DGM_MODEL": "x"})


@pytest.mark.parametrize(
    "saved",
    [
        '"feature","score","label"\n"cheap",0.5,"spam"\n"lunch",0.5,"ham"\n',
        '"feature"\t"score"\n"cheap"\t0.5\n"lunch"\t0.5\n',
        "cheap,0.5,spam,2\nlunch,1e-05,ham,2\n",
        "cheap;0,5;spam;2\r\nlunch;0,5;ham;2\r\n",
        '"cheap"\n"lunch"\n',
        '"\t0.5\tspam\t2\ncheap\t0.5\tspam\t2\nlunch\t0.5\tham\t2\n',
    ],
)
def test_a_ranking_that_a_spreadsheet_saved_again_is_read(dgm, saved):
    result = dgm("train-nb", "--kind", "multinomial", "--features", dgm.write("saved", saved))
    assert " 2 features" in result.stderr


def test_mistakes_are_answered_with_what_to_do(dgm):
    assert "`dgm store check --help`" in dgm("store", "check", "--bad", code=2).stderr
    assert "`dgm store --help`" in dgm("store", "chekc", code=2).stderr
    assert "| dgm predict" in dgm("predict", "some words", code=66).stderr
    assert "| dgm predict" not in dgm("predict", "my file.csv", code=66).stderr
    both = dgm.write("both.csv", "label,body,message\na,b,c\n")
    assert "repeat it to join" in dgm("tokenize", both, code=65).stderr
    dgm("train-nb")
    assert "ham, spam, unsure." in dgm("predict", "--only", "junk", code=2).stderr
    dgm("tokenize", "--table", "-s", "table", dgm.write("t.csv", "label,size\na,1\nb,2\n"))
    assert "holds a table" in dgm("lm-next", "-s", "table", code=65).stderr
