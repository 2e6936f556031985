"""Reading a `str` in place."""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND, PyUnicode_READ
from libc.stdint cimport uint32_t

cdef struct Text:
    int width
    void *data
    Py_ssize_t length


cdef inline Text view(str text):
    return Text(PyUnicode_KIND(text), PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text))


cdef inline uint32_t at(Text text, Py_ssize_t i) noexcept:
    return PyUnicode_READ(text.width, text.data, i)


cdef inline uint32_t peek(Text text, Py_ssize_t i) noexcept:
    return at(text, i) if i < text.length else 0
