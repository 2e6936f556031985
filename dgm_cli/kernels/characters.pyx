"""The compiled twin of characters.py. It asks `re` once about each character that turns up."""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport uint8_t, uint16_t

from dgm_cli.kernels.text cimport Text, at as code_at, view

import re

cdef enum:
    UNASKED, OUTSIDE, INSIDE

cdef enum:
    REMEMBERED = 0x10000  # code points; those above are rare


@cython.final
cdef class CharacterClass:
    def __init__(self, str pattern):
        self.pattern = pattern

    cpdef Py_ssize_t run_end(
        self, str text, Py_ssize_t at, Py_ssize_t stop=PY_SSIZE_T_MAX
    ) except -1:
        return self.past(INSIDE, view(text), max(at, 0), min(stop, len(text)))

    cpdef Py_ssize_t run_start(self, str text, Py_ssize_t at) except -1:
        return self.past(OUTSIDE, view(text), max(at, 0), len(text))

    cpdef bint occurs_in(self, str text) except -1:
        return self.run_start(text, 0) < len(text)

    cdef inline Py_ssize_t past(
        self, char answer, Text text, Py_ssize_t i, Py_ssize_t stop
    ) except -1:
        while True:
            if text.width == 1:
                while i < stop and self.answers[(<uint8_t *>text.data)[i]] == answer:
                    i += 1
                if i < stop and self.answers[(<uint8_t *>text.data)[i]] != UNASKED:
                    return i
            elif text.width == 2:
                while i < stop and self.answers[(<uint16_t *>text.data)[i]] == answer:
                    i += 1
            if i >= stop or self.answer_for(code_at(text, i)) != answer:
                return i
            i += 1

    cdef char answer_for(self, Py_UCS4 character) except 0:
        cdef unsigned int code = character
        if code < REMEMBERED and self.answers[code] != UNASKED:
            return self.answers[code]
        cdef char answer = INSIDE if re.match(self.pattern, character) else OUTSIDE
        if code < REMEMBERED:
            self.answers[code] = answer
        return answer
