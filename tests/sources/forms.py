"""One small data set, saved in every way that people save it."""

import bz2
import csv
import gzip
import io
import json
import lzma

import openpyxl

WESTERN = [
    ("ham", "Lunch at the café, then a walk; don’t be late"),
    ("spam", 'Win a "free" prize | claim €500 now'),
    ("ham", "n/a"),
    ("spam", "null"),
    ("ham", "Notes from today’s meeting"),
    ("spam", "Cheap pills, no prescription"),
]
SIMPLIFIED = [("好评", "房间很干净，服务也好"), ("差评", "太吵了，不会再来")]
TRADITIONAL = [("好評", "房間很乾淨，服務也好"), ("差評", "太吵了，不會再來")]
JAPANESE = [("良い", "部屋がとてもきれいでした"), ("悪い", "うるさくて眠れません")]
KOREAN = [("좋음", "방이 아주 깨끗하고 조용합니다"), ("나쁨", "너무 시끄러워서 잠을 못 잤어요")]
RUSSIAN = [
    ("хорошо", "Номер был очень чистый, и завтрак нам понравился"),
    ("плохо", "Ночью было слишком шумно, больше не приедем"),
]
HEADER = ("label", "text")


def delimited(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


SHEET = [HEADER, *WESTERN]
CSV = delimited(SHEET)
TSV = delimited(SHEET, delimiter="\t")
BARE_TSV = "".join(f"{label}\t{text}\n" for label, text in WESTERN)
OBJECTS = [{"label": label, "text": text} for label, text in WESTERN]
JSONL = "".join(json.dumps(row) + "\n" for row in OBJECTS)

# File name: content. Each reads as WESTERN.
WESTERN_FORMS = {
    "clean.csv": CSV,
    "CAPITALS.CSV": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "cp1252.csv": CSV.encode("cp1252"),
    "excel-unicode.txt": TSV.replace("\n", "\r\n").encode("utf-16"),
    "utf16-be-unmarked.csv": CSV.encode("utf-16-be"),
    "utf32.csv": CSV.encode("utf-32"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "unfinished.csv": CSV.rstrip(),
    "semicolon.csv": delimited(SHEET, delimiter=";"),
    "pipe.csv": delimited(SHEET, delimiter="|"),
    "tab.csv": TSV,
    "comma.tsv": CSV,
    "comma.txt": CSV,
    "no-suffix": CSV,
    "hint.csv": "sep=;\r\n" + delimited(SHEET, delimiter=";"),
    "all-quoted.csv": delimited(SHEET, quoting=csv.QUOTE_ALL),
    "all-quoted.tsv": delimited(SHEET, quoting=csv.QUOTE_ALL, delimiter="\t"),
    "backslashes.csv": CSV.replace('""', '\\"'),
    "spaced.csv": CSV.replace("am,", "am, ").replace("label,", "label, "),
    "title.csv": "Messages, March\n\n" + CSV,
    "title.txt": "Messages of March\n\n" + TSV,
    "export-details.csv": "Report,Messages\nExported,2024-03-01\n,\n" + CSV,
    "fenced.csv": f"```csv\n{CSV}```\n",
    "empty-rows.csv": "\n" + CSV.replace("\nspam", "\n,\n  \nspam") + ",\n\n",
    "empty-columns.csv": delimited([("", *row, "", "") for row in SHEET]),
    "header-case.csv": delimited([(" Label ", "TEXT "), *WESTERN]),
    "header-chinese.csv": delimited([("标签", "内容"), *WESTERN]),
    "header-synonyms.csv": delimited([("Category", "Message"), *WESTERN]),
    "header-unknown.csv": delimited([("v1", "v2", "", ""), *WESTERN]),
    "header-unknown.tsv": "Art\tNachricht\n" + BARE_TSV,
    "header-repeated.csv": delimited(SHEET[:4]) + "\ufeff" + delimited([HEADER, *WESTERN[3:]]),
    "reversed.csv": delimited([row[::-1] for row in SHEET]),
    "extra-columns.csv": delimited([("n", *HEADER), *((n, *r) for n, r in enumerate(WESTERN))]),
    "padded-labels.csv": CSV.replace("\nham,", "\n ham\u00a0,"),
    "no-header.csv": delimited(WESTERN),
    "no-header-reversed.csv": delimited([row[::-1] for row in WESTERN]),
    "no-header-semicolon.csv": delimited(WESTERN, delimiter=";"),
    "no-header.tsv": BARE_TSV,
    "no-header-comma.tsv": delimited(WESTERN),
    "no-header-no-suffix": BARE_TSV,
    "lines.jsonl": JSONL,
    "lines.json": JSONL,
    "lines.txt": JSONL,
    "commented.jsonl": "// export\n" + JSONL.replace("}\n", "},\r\n\r\n"),
    "trailing-commas.jsonl": JSONL.replace("}\n", ",}\n"),
    "array.json": json.dumps(OBJECTS, ensure_ascii=False),
    "array.jsonl": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2).encode("utf-16"),
    "from-jq.json": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "wrapped.json": json.dumps({"count": 6, "data": OBJECTS}, indent=1),
    "label-lists.jsonl": "\n".join(json.dumps({"labels": [a], "Text": b}) for a, b in WESTERN),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for label, text in WESTERN),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.tsv.bz2": bz2.compress(BARE_TSV.encode()),
    "packed.jsonl.xz": lzma.compress(JSONL.encode()),
    "packed-unsaid.csv": gzip.compress(CSV.encode()),
    "unpacked.csv.gz": CSV,
    "book.xlsx": workbook(Data=SHEET),
    "book-no-header.xlsx": workbook(Data=WESTERN),
    "book-with-notes.xlsx": workbook(
        Notes=[["Read this first"], ["Comment"]],
        Data=[[], [None, "Messages"], [], *([None, *row] for row in SHEET)],
    ),
}

# File name: content, and the rows it holds.
FORMS = {name: (content, WESTERN) for name, content in WESTERN_FORMS.items()} | {
    f"{encoding}.csv": (delimited([HEADER, *rows]).encode(encoding), rows)
    for encoding, rows in [
        ("gbk", SIMPLIFIED),
        ("gb18030", [*SIMPLIFIED, ("好评", "早餐不错😀")]),
        ("big5", TRADITIONAL),
        ("shift_jis", JAPANESE),
        ("euc_jp", JAPANESE),
        ("euc_kr", KOREAN),
        ("cp1251", RUSSIAN),
    ]
}
