"""The tags that other spam filters put in a subject, such as `[SPAM 7.2]`.

A model that learned them would catch only what the other filter had caught.
"""

import re

from dgm_cli.mime.headers import Headers

_VERDICT_WORDS = "spam|junk|bulk|unsure|unchecked|phish|ube|uce|спам|垃圾邮件|迷惑メール"
_VERDICT = rf"(?:anti-?spam|phishing|{_VERDICT_WORDS})"
_QUALIFIER = (
    r"(?:possibl[ey]|probabl[ey]|suspect(?:ed)?+|suspicious|likely|potential|maybe|definitely"
    r"|detected|warning|high|medium|low|score|req|hits|level|e-?mail|mail|message|verdacht|norton)"
)
_FILLER = rf"(?:{_QUALIFIER}|[\d\s.,:=/%?!_(+-]|(?<=\d)\))"
_CORE = rf"{_FILLER}{{0,20}}+{_VERDICT}{_FILLER}{{0,30}}"
_SCORE = r"[(\[]-?\d{1,3}+\.[\d./ ]{1,12}+[)\]]"
_STARS_AND_SCORE = rf"[*#]{{1,12}}+{_FILLER}{{1,30}}+(?=\])"  # as in `[***SPAM*** Score: 7.1]`
_ENCLOSED = rf"(?:[\[<*#]{{1,12}}+{_CORE}(?:{_STARS_AND_SCORE})?[\]>*#]{{1,12}}+|\{{{_CORE}\}})"
_TAG = (
    rf"(?:{_ENCLOSED}|\({_CORE}\)"
    rf"|[-=+!~?]{{2,12}}+{_CORE}[-=+!~?]{{2}}[-=+!~?]*+"
    rf"|(?-i:(?:[A-Z]{{4,10}}+ )?SPAM(?:-[A-Z]{{3,6}}+)?)(?: ?{_SCORE})?(?=:))"
    rf"(?: ?{_SCORE})?:? *+"
)
# A reply or a mailing list puts its own prefix before the tag.
_PREFIX = r"(?:\w{2,4}+: *+|\[[^\[\]]{1,40}+\] *+)"
_HAS_VERDICT = re.compile(_VERDICT_WORDS)
_MOST_PREFIXES = 10

# What SpamAssassin may have been told to write, in any words. From and To get it as a comment.
_ANY_COMMENT = r"\([^\\\"]{1,60}\)"
_ANY_TAG = r"(?=.{1,60}\Z)[\W\d_]*+(?:[^\W\d_]++[\W\d_]*+){0,3}"
_SAVED_AS = [(name, f"x-spam-prev-{name}") for name in ("subject", "from", "to")]
_NO_SUBJECT = "(nonexistent)"


def without_filter_tags(subject: str) -> str:
    """Of a decoded subject. One that only speaks of spam stays as it is."""
    if not _HAS_VERDICT.search(subject.lower()):
        return subject
    kept, at = [], 0
    for _ in range(_MOST_PREFIXES):
        found = re.compile(f"(?i){_TAG}|({_PREFIX})").match(subject, at)
        if not found:
            break
        kept.append(found[1] or "")
        at = found.end()
    return re.sub(rf"(?i){_ENCLOSED}\Z", "", "".join(kept) + subject[at:]).rstrip()


def restore_tagged_fields(headers: Headers) -> None:
    """Put back the fields that SpamAssassin tagged and saved as `X-Spam-Prev-Subject` and so on.

    A sender can write those too, so they may take away only as much as a tag.
    """
    for name, saved_name in _SAVED_AS:
        saved = headers.values.get(saved_name)
        if saved and name in headers.values:
            before = "" if saved[-1] == _NO_SUBJECT else saved[-1]
            # Of a folded field, SpamAssassin saves only the first line.
            line, fold, rest = headers.first(name).partition("\n")
            if is_tagged_copy(name, line, before):
                headers.values[name][0] = before + fold + rest


def is_tagged_copy(name: str, value: str, original: str) -> bool:
    """Whether a field's value is the original, with at most a tag added."""
    value, original = " ".join(value.split()), " ".join(original.split())
    if value.endswith(original):
        added = value.removesuffix(original).strip()
    elif value.startswith(original):
        added = value.removeprefix(original).strip()
    else:
        return False
    if name != "subject":
        return not added or bool(re.fullmatch(_ANY_COMMENT, added) and "@" not in added)
    is_prose = " " in added and added[0].isalpha() and added[-1] not in ":)]0123456789"
    return not added or (bool(re.fullmatch(_ANY_TAG, added)) and not is_prose)
