"""When a command does less, or more, than its user may think."""

JANUARY = "id,label,text\n1,a,snow\n2,b,ice\n3,b,frost\n"
FEBRUARY = "id,label,text\n1,a,rain\n2,b,mud\n"


def documents(dgm):
    return dgm.json("store", "info")[0]["documents"]


def test_replacing_the_rows_of_another_source_warns_once_and_the_remedy_works(dgm):
    dgm("tokenize", dgm.write("jan.csv", JANUARY))
    assert dgm("tokenize", "-q", dgm.write("jan.csv", JANUARY.replace("ice", "hail"))).stderr == ""
    (warning,) = dgm("tokenize", "-q", dgm.write("feb.csv", FEBRUARY)).stderr.splitlines()
    assert "2 rows" in warning
    assert "--id-column none" in warning
    dgm("forget", "jan.csv", "feb.csv")
    for name in ("jan.csv", "feb.csv"):
        assert dgm("tokenize", "-q", name, "--id-column", "none").stderr == ""
    assert documents(dgm) == 5


def test_an_import_that_replaces_the_rows_of_another_source_warns(dgm):
    dgm("tokenize", dgm.write("jan.csv", JANUARY))
    dgm("tokenize", dgm.write("feb.csv", FEBRUARY), "-s", "other")
    export = dgm("store", "export", "-s", "other").raw
    assert "2 rows" in dgm("store", "import", "-q", stdin=export).stderr


def test_the_label_of_a_source_is_a_condition_for_forgetting(dgm):
    dgm.write("sp.eml", "From: a@example.org\nSubject: pills\n\ncheap\n")
    dgm("tokenize", "spam=sp.eml")
    assert "kept 1 document" in dgm("forget", "-q", "ham=sp.eml").stderr
    assert documents(dgm) == 1
    assert dgm("forget", "-q", "Spam=sp.eml").stderr == ""
    assert documents(dgm) == 0


def test_a_store_that_min_age_leaves_empty_is_warned_of(dgm):
    young = "tokenize", "-q", "--min-age", "2d", dgm.write("feb.csv", FEBRUARY)
    assert "--min-age" in dgm(*young).stderr
    dgm("tokenize", dgm.write("jan.csv", JANUARY))
    assert dgm(*young).stderr == ""


def test_training_names_the_labels_that_were_never_held_out(dgm):
    dgm("tokenize", dgm.write("a.tsv", "a\tsnow\na\tsnow ice\nb\tmud\nb\tmud rain\n"))
    assert "only one document" not in dgm("train-svm").stderr
    dgm("tokenize", dgm.write("b.tsv", "N/A\tsun\n?\tfog\n"))
    assert "2 labels with only one document: '?', 'N/A'" in dgm("train-svm").stderr
