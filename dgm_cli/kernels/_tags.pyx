"""The compiled twin of tags.py."""

from cpython.unicode cimport Py_UNICODE_ISSPACE, PyUnicode_FromKindAndData, PyUnicode_WRITE
from libc.stdint cimport uint32_t
from libc.string cimport memchr, strlen

from dgm_cli.kernels.text cimport Text, at, peek, view


cdef inline bint is_space(uint32_t code) noexcept:
    return code == c" " or 9 <= code <= 13


cdef inline bint is_letter(uint32_t code) noexcept:
    return c"a" <= (code | 0x20) <= c"z"


cdef inline bint ends_name(uint32_t code) noexcept:
    return is_space(code) or code == c"/" or code == c">"


cdef inline bint stands_at(Text text, Py_ssize_t i, const char *word) noexcept:
    """Whether the lower-case `word` is at this position, ignoring case."""
    cdef uint32_t code
    while word[0]:
        code = peek(text, i)
        if (code | 0x20 if is_letter(code) else code) != <uint32_t>word[0]:
            return False
        i, word = i + 1, word + 1
    return True


cdef inline Py_ssize_t up_to(Text text, Py_ssize_t i, uint32_t code) noexcept:
    cdef const char *found
    if text.width == 1 and i < text.length:
        found = <const char *>memchr(<const char *>text.data + i, code, text.length - i)
        return found - <const char *>text.data if found else text.length
    while i < text.length and at(text, i) != code:
        i += 1
    return i


cdef Py_ssize_t attributes_end(Text text, Py_ssize_t i) noexcept:
    cdef Py_ssize_t closing
    while i < text.length and at(text, i) != c">":
        i += 1
        if at(text, i - 1) == c"=":
            while is_space(peek(text, i)):
                i += 1
            if peek(text, i) == c'"' or peek(text, i) == c"'":
                closing = up_to(text, i + 1, at(text, i))
                i = closing + 1 if closing < text.length else i
    return i


cdef Py_ssize_t unseen_end(Text text, Py_ssize_t i) noexcept:
    """The end of the script, style or title element whose name is at `i`; 0 for any other."""
    cdef const char *closing
    cdef Py_ssize_t name_length
    if stands_at(text, i, b"title>"):
        i = up_to(text, i, c"<")
        return i + strlen(b"</title") if stands_at(text, i, b"</title") else 0
    closing = b"</script" if stands_at(text, i, b"sc") else b"</style"
    name_length = strlen(closing) - 2
    if not (stands_at(text, i, closing + 2) and ends_name(peek(text, i + name_length))):
        return 0
    while i < text.length and not stands_at(text, i, closing):
        i = up_to(text, i + 1, c"<")
    return up_to(text, i, c">")


cdef Py_ssize_t comment_end(Text text, Py_ssize_t i) noexcept:
    if not (stands_at(text, i, b">") or stands_at(text, i, b"->")):
        while i < text.length and not (stands_at(text, i, b"-->") or stands_at(text, i, b"--!>")):
            i = up_to(text, i + 1, c"-")
    return up_to(text, i, c">")


def split_tags(str markup):
    cdef Text text = view(markup)
    cdef list texts = [], names = [], attributes = []
    cdef Py_ssize_t i, end, name_end, start = 0
    i = up_to(text, 0, c"<") + 1
    while i < text.length:
        name = listed = ""
        end = unseen_end(text, i)
        if end:
            pass
        elif is_letter(peek(text, i + (at(text, i) == c"/"))):
            name_end = i + 1
            while name_end < text.length and not ends_name(at(text, name_end)):
                name_end += 1
            end = attributes_end(text, name_end)
            name, listed = markup[i:name_end].lower(), markup[name_end:end]
        elif stands_at(text, i, b"!--"):
            end = comment_end(text, i + 3)
        elif at(text, i) == c"!" or at(text, i) == c"?" or at(text, i) == c"/":
            end = up_to(text, i, c">")
        if end:
            texts.append(markup[start : i - 1])
            names.append(name)
            attributes.append(listed)
            start = i = end + (peek(text, end) == c">")
        i = up_to(text, i, c"<") + 1
    texts.append(markup[start:])
    return texts, names, attributes


def collapse_spaces(str spaced):
    cdef Text text = view(spaced)
    cdef bytearray buffer = bytearray(text.length * text.width)
    cdef char *kept = buffer
    cdef Py_ssize_t i, length = 0
    cdef uint32_t code, gap = 0  # gap: the space or newline to write before the next word
    for i in range(text.length):
        code = at(text, i)
        if Py_UNICODE_ISSPACE(code):
            gap = c"\n" if code == c"\n" or gap == c"\n" else c" "
            continue
        if gap and length:
            PyUnicode_WRITE(text.width, kept, length, gap)
            length += 1
        PyUnicode_WRITE(text.width, kept, length, code)
        gap, length = 0, length + 1
    return PyUnicode_FromKindAndData(text.width, kept, length)
