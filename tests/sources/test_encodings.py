"""Text with no label of its encoding reads like its UTF-8 twin, in a file and in a mail."""

import gzip
import subprocess
import sys

import pytest

from dgm_cli.mime.message import read_message
from tests.sources.forms import HEADER, delimited
from tests.sources.reading import Reading, write

RUSSIAN = (
    "Завтра утром собрание переносится в малый зал",
    "Прошу принести отчёт о продажах за прошлый месяц",
    "После обеда обсудим, кто поедет на выставку",
)
JAPANESE = (
    "明日の会議は小さい部屋に変わりました",
    "先月の売上の報告書を持ってきてください",
    "午後は展示会に行く人を決めます",
)
TEXTS = {
    "gbk": ("明天上午的会议改在小会议室", "请带上上个月的销售报告", "下午讨论谁去参加展览"),
    "big5": ("明天上午的會議改在小會議室", "請帶上上個月的銷售報告", "下午討論誰去參加展覽"),
    "shift_jis": JAPANESE,
    "euc_jp": JAPANESE,
    "euc_kr": (
        "내일 아침 회의는 작은 방에서 합니다",
        "지난달 판매 보고서를 가져오세요",
        "오후에는 전시회에 갈 사람을 정합니다",
    ),
    "cp1250 Polish": (
        "Jutrzejsze zebranie odbędzie się w małej sali",
        "Proszę przynieść sprawozdanie ze sprzedaży za zeszły miesiąc",
        "Po południu ustalimy, kto pojedzie na wystawę",
    ),
    "cp1250 Czech": (
        "Zítřejší schůze se přesouvá do malého sálu",
        "Přineste prosím zprávu o prodeji za minulý měsíc",
        "Odpoledne určíme, kdo pojede na výstavu",
    ),
    "cp1251": RUSSIAN,
    "cp1252": (
        "La réunion de demain aura lieu à côté de l’entrée",
        "Apportez le relevé des ventes, même s’il est très court",
        "Après le déjeuner, nous verrons qui ira au salon",
    ),
    "cp1253": (
        "Η αυριανή συνάντηση μεταφέρεται στη μικρή αίθουσα",
        "Φέρτε την αναφορά πωλήσεων του περασμένου μήνα",
        "Το απόγευμα θα δούμε ποιος θα πάει στην έκθεση",
    ),
    "cp1254": (
        "Yarınki toplantı küçük salonda yapılacak",
        "Lütfen geçen ayın satış raporunu getirin",
        "Öğleden sonra fuara kimin gideceğini konuşacağız",
    ),
    "koi8_r": RUSSIAN,
    "cp866": RUSSIAN,
}


def encoded(text, name):
    return text.encode(name.split()[0])


@pytest.mark.parametrize("name", TEXTS)
def test_files_and_mail_read_like_their_utf8_twins(dgm, name):
    lines = TEXTS[name]
    text = "\n".join(lines)
    contents = {
        "a.txt": text,
        "b.csv": delimited([HEADER, *(("x", line) for line in lines)]),
        "c.eml": f"From: a@example.org\nSubject: {lines[0]}\n\n{text}",
    }

    def tokenized(encoding):
        for file, content in contents.items():
            dgm.write(file, encoded(content, encoding))
        return dgm.json("tokenize", "--print", *contents)

    legacy = tokenized(name)
    assert [record["text"] for record in legacy] == [text, *lines, f"{lines[0]}\n{text}"]
    assert legacy == tokenized("utf-8")


@pytest.mark.parametrize("name", ["gbk", "big5", "shift_jis", "euc_kr", "cp1251", "cp1253"])
def test_a_subject_needs_no_body_to_guess_from(name):
    subject = TEXTS[name][0]
    message = read_message(encoded(f"Subject: {subject}\n\nSee above.", name))
    assert message.subject == subject


def test_a_short_chinese_column_is_found_among_long_english_ones(tmp_path):
    note = "This row was checked on Monday and nothing in it has changed since. " * 5
    rows = [("x", word) for word in ("已发货", "等待付款", "客户退货")]
    sheet = delimited([("note", *HEADER), *((note, *row) for row in rows)])
    assert Reading(write(tmp_path / "a.csv", sheet.encode("gbk"))).pairs == rows


def test_an_english_sheet_with_a_few_western_signs_is_cp1252(tmp_path):
    rows = [("a", "meet at the café"), ("b", "it costs £12"), ("a", "she said “don’t go”")]
    path = write(tmp_path / "a.csv", delimited([HEADER, *rows]).encode("cp1252"))
    assert Reading(path).pairs == rows


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *[("cp1252", text) for text in ("naïve", "only £12", "€5 at the café", "“so-so” – ok")],
        *[("cp1252", text) for text in ("il treno è già qui", "crème brûlée", "£4 a crêpe")],
        *[("cp1252", text) for text in ("¿Qué año?", "informação", "12 m³ à 20°")],
        *[("gbk", text) for text in ("你好", "已发货")],
        ("big5", "請回覆"),
        ("cp932", "ありがとう"),
    ],
)
def test_a_few_words_are_enough(tmp_path, encoding, text):
    assert Reading(write(tmp_path / "a.txt", text.encode(encoding))).pairs == [(None, text)]
    assert read_message(b"\n" + text.encode(encoding)).text == text


def test_the_note_says_when_the_guess_is_unsure(tmp_path):
    short = Reading(write(tmp_path / "a.txt", b"caf\xe9")).notes
    assert "read as cp1252, a guess that is unsure. If that is wrong, name its --encoding" in short
    long = Reading(write(tmp_path / "b.txt", "\n".join(RUSSIAN).encode("koi8_r"))).notes
    assert "read as koi8-r, a guess. If" in long


@pytest.mark.parametrize("name", ["gbk", "big5", "shift_jis", "euc_kr"])
def test_a_character_cut_in_two_costs_only_its_own_line(tmp_path, name):
    cut = encoded(TEXTS[name][0][:2], name)[:-1]
    path = write(tmp_path / "a.txt", cut + encoded("\n" + "\n".join(TEXTS[name]), name))
    assert [text for _, text in Reading(path, lines=True).pairs[1:]] == list(TEXTS[name])


@pytest.mark.parametrize("way", ["file", "gzip", "pipe"])
def test_the_first_legacy_line_may_come_megabytes_in(dgm, way):
    line = TEXTS["cp1250 Polish"][1]
    content = (b"a\t" + b"plain" * 200 + b"\n") * 3000 + f"b\t{line}\n".encode("cp1250")
    dgm.write("a.tsv", gzip.compress(content) if way == "gzip" else content)
    result = dgm("tokenize", "--print", "-" if way == "pipe" else "a.tsv", stdin=content)
    assert result.stdout.splitlines()[-1].endswith(line.lower())


def test_a_mail_of_very_many_unlabelled_parts_is_read():
    part = b"--b\n\n" + RUSSIAN[0].encode("cp866") + b"\n"
    raw = b"Content-Type: multipart/mixed; boundary=b\n\n" + part * 20_000 + b"--b--"
    assert read_message(raw).texts == [RUSSIAN[0]] * 20_000


def test_a_latin1_word_keeps_its_label_in_a_cyrillic_mail():
    raw = b"Subject: =?iso-8859-1?q?caf=E9?=\nContent-Type: text/plain; charset=koi8-r\n\n"
    assert read_message(raw + RUSSIAN[0].encode("koi8_r")).subject == "café"


def test_utf8_and_labelled_mail_do_not_import_chardet(tmp_path):
    write(tmp_path / "a.txt", RUSSIAN[0])
    write(tmp_path / "b.txt", "plain")
    for label, text in ("koi8-r", RUSSIAN[0]), ("iso-8859-1", "Größe à côté"):
        head = f"Subject: a\nContent-Type: text/plain; charset={label}\n\n"
        write(tmp_path / f"{label}.eml", (head + text).encode(label))
    command = [sys.executable, "-X", "importtime", "-m", "dgm_cli", "tokenize", "--print", "."]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert len(result.stdout.splitlines()) == 4
    assert b"chardet" not in result.stderr
