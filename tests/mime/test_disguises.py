"""Disguised words are read as a person reads them, and real spellings stay."""

import pytest

from tests.mime.reading import HEAD, Terms, mail

DISGUISED = [
    ("Your p\u0430yment is \u0435xpir\u0435d", "your payment is expired", "look-alikes"),
    ("\u0420\u0410Y\u0420\u0410L t\u03bf y\u0585u", "paypal to you", "look-alikes"),
    ("the \u0441\u043e\u0440y of it", "the copy of it", "look-alikes"),
    ("s\u0435curit\u00e9", "securité", "look-alikes"),
    ("Вaшa кaртa уже заблокирована", "ваша карта уже заблокирована", "look-alikes"),
    ("δώρo για σένα", "δώρο για σένα", "look-alikes"),
    ("ᴠᴇʀɪꜰʏ ɪɴ ᴀ ǫᴜɪᴄᴋ ғᴀx ᴏғ ʏᴏᴜʀs", "verify in a quick fax of yours", "small-capitals"),
    ("f\u0336r\u0336e\u0336e\u0336 1\u03360\u0336", "free 10", "stray-marks"),
    ("ca\u0e31sh no\u05b0w cafe\u0301\u0359", "cash now café", "stray-marks"),
    ("wi\u0300\u0301\u0302\u0303n", "win", "stray-marks"),
    ("lot\u200b\u200ctery", "lottery", "invisible-characters"),
]
REAL = [
    "Привет, это сорт роз, а не сахар. Пишу с iPhoneом и PDF-файлом",
    "Καλημέρα, το νέο ΚΑΤΑ ΤΟΝ όρο",
    "the Russian word сор, in 5 μs at 2 kΩ, for TNFα and Δt",
    "Tie\u0302\u0301ng Vie\u0323\u0302t đu\u031bo\u031b\u0323c",
    "Ẹ̀kọ́ Yorùbá, m̀bá, g̃uahẽ, ą̃",
    "l'e\u0301te\u0301 a\u0300 Ni\u0302mes, garc\u0327on",
    "नमस्ते दुनिया தமிழ் สวัสดี مُحَمَّد שָׁלוֹם",
    "за\u0301мок и\u0306од α\u0313\u0342\u0345",
    "the IPA has bɪt and ʀ, and Kazakh has ғ",
    "第1章とPDFファイル 1\ufe0f\u20e3 می\u200cخواهم",
]


@pytest.mark.parametrize(("written", "read", "trick"), DISGUISED)
def test_a_disguise_is_undone_and_kept_as_a_feature(dgm, written, read, trick):
    body = Terms(dgm, mail(written))
    assert (body.text, body["trick"]) == (read, [trick])
    subject = Terms(dgm, mail("", head=f"{HEAD}Subject: {written}\n"))
    assert (subject["subject"], subject["trick"]) == (read.split(), [trick])


def words_of_plain_text(dgm, text):
    return dgm("tokenize", "--print", dgm.write("plain.txt", text)).rows[0][2]


@pytest.mark.parametrize("text", REAL)
def test_real_writing_reads_as_it_does_outside_mail(dgm, text):
    terms = Terms(dgm, mail(text))
    assert (terms.text, terms["trick"]) == (words_of_plain_text(dgm, text), [])


def test_text_that_is_not_mail_is_not_folded(dgm):
    text = "p\u0430yment ᴡᴀʟʟᴇᴛ pri\u0336vate"
    assert words_of_plain_text(dgm, text) == text


def test_a_look_alike_address_does_not_pass_for_the_real_one(dgm):
    head = "From: B\u0430nk <help@b\u0430nk.example>\nTo: bob@example.net\n"
    terms = Terms(dgm, mail("https://b\u0430nk.example/", head=head))
    assert "bank" in terms["from"]
    assert "bank.example" not in terms["from"] + terms["link"]
