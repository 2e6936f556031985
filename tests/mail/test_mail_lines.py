"""On a terminal, mail is shown by sender and subject."""

import base64

import pytest
from rich.cells import cell_len

from tests.mail.maildirs import WORDS, mail
from tests.terminal import on_terminal


def encoded(text):
    return f"=?utf-8?b?{base64.b64encode(text.encode()).decode()}?="


def letter(sender, subject="Lunch", kind="ham"):
    return f"From: {sender}\nSubject: {encoded(subject)}\n\n{WORDS[kind]}\n".encode()


def shown(dgm, *arguments, columns=80):
    env = {"COLUMNS": columns, "NO_COLOR": 1}
    return on_terminal(dgm, *arguments, "-q", env=env, code=0).splitlines()


def test_predict_shows_sender_and_subject_only_to_a_person(dgm, inbox):
    path = inbox.deliver(letter('"Ann Lee" <ann@example.org>', "[b]Lunch[/] :pizza:"))
    ((id, label, probability, verdict),) = dgm("predict", inbox).rows
    assert (id, label, verdict) == (str(path), "ham", "ham")
    assert shown(dgm, "predict", inbox) == [
        "verdict  probability  from                       subject",
        f"ham      ham {float(probability):.4f}   Ann Lee <ann@example.org>  [b]Lunch[/] :pizza:",
    ]
    header, row = shown(dgm, "predict", inbox, "--format", "table")
    assert (header.split(), row.split()[0]) == (["id", "label", "probability", "verdict"], id)
    explained = shown(dgm, "predict", inbox, "--explain")
    assert explained[0] == "Ann Lee <ann@example.org>  [b]Lunch[/] :pizza:"


@pytest.mark.parametrize("columns", [10, 40, 80, 200])
def test_each_mail_takes_one_line_of_any_terminal(dgm, inbox, columns):
    subjects = [
        "北京大学" * 90,
        "👩‍👩‍👧❤️" * 90,
        "a\x1b[2J\x9b\u202e\x07\rb" * 90,
        "e" + "\u0301" * 9_000,
    ]
    for subject in subjects:
        inbox.deliver(letter(f"{encoded(subject[:30])} <ann@example.org>", subject))
    inbox.deliver(b"To: you@example.org\nDate: today\n\nhello\n")
    lines = shown(dgm, "predict", inbox, columns=columns)
    assert len(lines) == 6
    assert columns - 2 <= max(map(cell_len, lines)) <= columns
    assert all(line.isprintable() and len(line) < 6 * columns for line in lines)
    if columns >= 80:
        assert all("ann@example.org" in line for line in lines[1:5])
        assert cell_len(lines[1].rpartition("  ")[0] + "  ") == lines[0].index("subject")
        assert lines[5].split()[3:] == ["(no", "address)", "(no", "subject)"]


@pytest.mark.parametrize(
    "sender",
    [
        '"boss@firm.example" <x@evil.example>',
        '"Boss <boss@firm.example>" <x@evil.example>',
        "x@evil.example (Boss <boss@firm.example>)",
        f"x@evil.example ({encoded(') <boss@firm.example>')})",
        f"{encoded('Your Bank ' * 5)} <x@evil.example>",
        f"Boss <boss@firm.example.{'a' * 60}.evil.example>",
    ],
)
def test_a_name_cannot_hide_the_address(dgm, inbox, sender):
    inbox.deliver(letter(sender))
    _, line = shown(dgm, "predict", inbox)
    assert "evil.example" in line
    assert "firm.example" not in line


def test_an_invisible_character_in_an_address_is_shown(dgm, inbox):
    inbox.deliver(letter("a\u200bnn@example.org"))
    assert r"a\u200bnn@example.org" in shown(dgm, "predict", inbox)[1]


def test_evaluate_lists_mistaken_mail_by_sender_and_subject(dgm, inbox):
    inbox.deliver(letter("Ann <ann@example.org>", "cheap pills", "spam"))
    dgm.write("junk/1.eml", mail("spam"))
    sources = [f"ham={inbox}", "spam=junk"]
    header, line = shown(dgm, "evaluate", *sources, "--errors")[-2:]
    assert header.split() == ["label", "taken", "for", "from", "subject"]
    assert line.startswith("ham    spam ")
    assert line.endswith("  Ann <ann@example.org>  cheap pills")
    dgm("tokenize", *sources)
    line = shown(dgm, "evaluate", "--cv", 3, "--errors")[-1]
    assert line.endswith("  ann@example.org  cheap pills")
