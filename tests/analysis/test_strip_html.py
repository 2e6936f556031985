"""`--strip-html`."""

import pytest

from tests.store.stores import held, mail

REVIEWS = "label,text\ngood,<b>Su</b>perb<br />fun\nbad,dull &amp; <i>long</i>\n"


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('<p>one</p><p class="a>b">two</p>', "one two"),
        ("caf&eacute;&nbsp;&#x4e2d; &lt;b&gt;", "café 中 < b >"),
        ("<style>p {color: red}</style><!-- note -->one<script>two()</script>", "one"),
        ("<br>if a<b then c", "if a < b then c"),
        ("I <3 R&D", "i < 3 r & d"),
    ],
)
def test_what_a_browser_would_show_is_read(dgm, text, tokens):
    assert (
        dgm.json("tokenize", "--print", "--strip-html", stdin=text)[0]["tokens"] == tokens.split()
    )


def test_it_sticks_to_the_store_and_travels_in_models_and_exports(dgm):
    dgm("tokenize", dgm.write("a.csv", REVIEWS), "--strip-html")
    dgm("store", "import", "-s", "copy", stdin=dgm("store", "export").raw)
    dgm("tokenize", "good=-", "-s", "copy", stdin="<hr>fine\n")
    assert held(dgm.folder / "copy") == ["bad: dull long", "good: fine", "good: superb fun"]
    dgm("train-nb")
    dgm("lm-next", "superb", "--save", "words.lm")
    for command in (["predict"], ["lm-score", "--each", "--lm", "words.lm"]):
        marked, plain = dgm(*command, stdin='<a title="dull long">superb</a>\nsuperb\n').rows
        assert [cell for cell in marked if ":" not in cell] == [c for c in plain if ":" not in c]


def test_a_store_without_it_refuses_it_and_does_not_mention_it(dgm):
    dgm("tokenize", dgm.write("a.csv", REVIEWS))
    assert "--strip-html conflicts" in dgm("tokenize", "a.csv", "--strip-html", code=2).stderr
    assert "strip_html" not in dgm("store", "export").stdout


def test_a_mail_is_not_stripped_twice(dgm):
    (record,) = dgm.json("tokenize", "--print", "--strip-html", stdin=mail("press <enter> now"))
    assert "enter" in record["tokens"]
