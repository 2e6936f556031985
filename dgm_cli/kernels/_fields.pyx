"""The compiled twin of fields.py."""

from cpython.unicode cimport PyUnicode_FindChar
from libc.stdint cimport uint32_t

from dgm_cli.kernels.text cimport Text, at, peek, view


cdef inline bint is_blank(uint32_t code) noexcept:
    return code == c" " or code == c"\t"


cdef inline Py_ssize_t past_blanks(Text text, Py_ssize_t i) noexcept:
    while is_blank(peek(text, i)):
        i += 1
    return i


cdef inline Py_ssize_t past_name(Text text, Py_ssize_t i) noexcept:
    while c"!" <= peek(text, i) <= c"~" and at(text, i) != c":":
        i += 1
    return i


cdef Py_ssize_t folded_line_end(str block, Text text, Py_ssize_t i) except -1:
    while True:
        i = PyUnicode_FindChar(block, c"\n", i, text.length, 1)
        if i < 0:
            return text.length
        if not is_blank(peek(text, i + 1)):
            return i
        i += 1


def split_fields(str block):
    cdef Text text = view(block)
    cdef list fields = []
    cdef Py_ssize_t end, name_end, colon, first, last, start = 0
    while start < text.length:
        end = folded_line_end(block, text, start)
        name_end = past_name(text, start)
        colon = past_blanks(text, name_end)
        if name_end > start and peek(text, colon) == c":":
            first, last = past_blanks(text, colon + 1), end
            while last > first and (is_blank(at(text, last - 1)) or at(text, last - 1) == c"\r"):
                last -= 1
            fields.append((block[start:name_end].lower(), block[first:last]))
        else:
            fields.append(("", block[start:end]))
        start = end + 1
    return fields
