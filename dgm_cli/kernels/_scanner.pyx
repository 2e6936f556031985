"""The compiled twin of scanner.py."""

cimport cython
from cpython.unicode cimport Py_UNICODE_ISSPACE
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from dgm_cli.kernels.text cimport Text, at, view

import numpy as np

cdef extern from *:
    void __builtin_prefetch(const void *)

cdef enum:
    BY_WORD, BY_SPACE, WHOLE

cdef enum:
    WORD, PUNCTUATION, FIELD, CELL

cdef enum:
    LONGEST_TOKEN = 48
    QUEUE = 32

cdef uint64_t KEY_SEED = 0x243F6A8885A308D3
cdef uint64_t KEY_MULTIPLIER = 0x9E3779B97F4A7C15

# Filled from scanner.character_class as characters turn up; 0 is "not asked yet".
cdef char classes[0x110000]

cdef struct Token:
    uint64_t key
    int kind
    Py_ssize_t start, stop

cdef struct Slot:
    uint64_t key
    int64_t number  # the term's number plus one; 0 in an empty slot


cdef char learn_class(uint32_t code) except 0:
    from dgm_cli.kernels.scanner import character_class

    classes[code] = ord(character_class(chr(code)))
    return classes[code]


cdef inline char class_at(Text text, Py_ssize_t i) except 0:
    if i >= text.length:
        return b" "
    cdef uint32_t code = at(text, i)
    return classes[code] if classes[code] else learn_class(code)


cdef inline uint64_t extend(uint64_t key, uint32_t code) noexcept:
    key = (key ^ code) * KEY_MULTIPLIER
    return key ^ key >> 32


cdef inline uint64_t fold(uint64_t key, Text text, Py_ssize_t start, Py_ssize_t stop) noexcept:
    cdef Py_ssize_t i
    for i in range(start, stop):
        key = extend(key, at(text, i))
    return key


cdef inline uint64_t seed(int kind, Text prefix) noexcept:
    return fold(KEY_SEED + (<uint64_t>kind << 32), prefix, 0, prefix.length)


cdef inline Py_ssize_t word_end(Text text, Py_ssize_t i, char first) except -1:
    """The end of the word that starts just before `i`, with a character of class `first`."""
    cdef char previous = first, current = class_at(text, i)
    if first == b"L" or first == b"D":
        while (
            current == b"L" or current == b"D" or current == b"M"
            or (current == b"'" and previous != b"D" and class_at(text, i + 1) == b"L")
            or (current == b"," and previous == b"D" and class_at(text, i + 1) == b"D")
        ):
            i += 1
            previous, current = current, class_at(text, i)
    else:
        while current == b"M" or (current == first and first != b"S"):
            i += 1
            current = class_at(text, i)
    return i


cdef grown(array, Py_ssize_t length):
    larger = np.empty(length, array.dtype)
    larger[:len(array)] = array
    return larger


@cython.final
cdef class Terms:
    """The tokens so far, and an open-addressing table of their distinct terms."""

    cdef int32_t[::1] sequence
    cdef uint64_t[::1] keys
    cdef uint8_t[::1] kinds, spellings
    cdef int64_t[::1] spelling_offsets, table
    cdef Py_ssize_t tokens, terms, waiting
    cdef Token queue[QUEUE]
    cdef Text prefix, text  # of the piece that is being cut
    cdef int bits

    def __init__(self, Py_ssize_t most_tokens):
        self.sequence = np.empty(most_tokens, np.int32)
        self.keys = np.empty(0, np.uint64)
        self.kinds = np.empty(0, np.uint8)
        self.spellings = np.empty(4096, np.uint8)
        self.spelling_offsets = np.zeros(1, np.int64)
        self.bits = 9
        self.grow()

    cdef inline Slot *slot(self, uint64_t key) noexcept:
        cdef Slot *slots = <Slot *>&self.table[0]
        cdef uint64_t i = key >> (64 - self.bits)
        while slots[i].number and slots[i].key != key:
            i = (i + 1) & ((<uint64_t>1 << self.bits) - 1)
        return slots + i

    cdef grow(self):
        cdef Py_ssize_t number
        self.bits += 1
        slots = <int64_t>1 << self.bits
        self.table = np.zeros(2 * slots, np.int64)
        self.keys = grown(self.keys.base, slots // 2)
        self.kinds = grown(self.kinds.base, slots // 2)
        self.spelling_offsets = grown(self.spelling_offsets.base, slots // 2 + 1)
        for number in range(self.terms):
            self.slot(self.keys[number])[0] = Slot(self.keys[number], number + 1)

    cdef Py_ssize_t spell(
        self, Py_ssize_t end, Text text, Py_ssize_t start, Py_ssize_t stop
    ) except -1:
        """Write characters as UTF-8 from `end` on, and return the new end."""
        cdef Py_ssize_t i
        cdef uint32_t code
        cdef int following
        if end + 4 * (stop - start) > self.spellings.shape[0]:
            self.spellings = grown(self.spellings.base, 2 * (end + 4 * (stop - start)))
        for i in range(start, stop):
            code = at(text, i)
            following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
            self.spellings[end] = code >> 6 * following | (0xFF80 >> following if following else 0)
            end += 1
            while following:
                following -= 1
                self.spellings[end] = 0x80 | (code >> 6 * following & 0x3F)
                end += 1
        return end

    cdef inline int add(self, uint64_t key, int kind, Py_ssize_t start, Py_ssize_t stop) except -1:
        """Tokens wait in a queue while their slots are fetched from memory."""
        __builtin_prefetch(&self.table[2 * (key >> (64 - self.bits))])
        self.queue[self.waiting] = Token(key, kind, start, stop)
        self.waiting += 1
        return self.number_queue() if self.waiting == QUEUE else 0

    cdef int number_queue(self) except -1:
        cdef Py_ssize_t i
        cdef Slot *slot
        for i in range(self.waiting):
            slot = self.slot(self.queue[i].key)
            self.sequence[self.tokens + i] = (
                slot.number - 1 if slot.number else self.add_term(slot, self.queue[i])
            )
        self.tokens += self.waiting
        self.waiting = 0
        return 0

    cdef Py_ssize_t add_term(self, Slot *slot, Token token) except -1:
        cdef Py_ssize_t end, number = self.terms
        slot[0] = Slot(token.key, number + 1)
        self.keys[number] = token.key
        self.kinds[number] = token.kind
        end = self.spell(self.spelling_offsets[number], self.prefix, 0, self.prefix.length)
        self.spelling_offsets[number + 1] = self.spell(end, self.text, token.start, token.stop)
        self.terms += 1
        if self.terms == self.keys.shape[0]:
            self.grow()
        return number

    cdef add_piece(self, int method, Text prefix, Text text):
        cdef int kind = FIELD if prefix.length else WORD
        self.prefix, self.text = prefix, text
        if method == WHOLE:
            self.add(fold(seed(CELL, prefix), text, 0, text.length), CELL, 0, text.length)
        elif method == BY_SPACE:
            self.add_by_space(kind, seed(kind, prefix), text)
        else:
            self.add_by_word(kind, seed(kind, prefix), text)
        self.number_queue()

    cdef add_by_word(self, int kind, uint64_t opening, Text text):
        cdef Py_ssize_t start, stop, i = 0
        cdef uint64_t key
        cdef char first
        while i < text.length:
            start = i
            first = class_at(text, i)
            i += 1
            if first == b"P" or first == b"'" or first == b",":
                while i < text.length and at(text, i) == at(text, start):
                    i += 1
                if kind == WORD:
                    stop = min(i, start + 2)
                    key = fold(seed(PUNCTUATION, self.prefix), text, start, stop)
                    self.add(key, PUNCTUATION, start, stop)
            elif first != b" " and first != b"M":
                # Most words are all letters, and get their key in the pass that finds their end.
                key = extend(opening, at(text, start))
                while first == b"L" and i < text.length and classes[at(text, i)] == b"L":
                    key = extend(key, at(text, i))
                    i += 1
                stop, i = i, word_end(text, i, first)
                if i != stop or i > start + LONGEST_TOKEN:
                    stop = min(i, start + LONGEST_TOKEN)
                    key = fold(opening, text, start, stop)
                self.add(key, kind, start, stop)

    cdef add_by_space(self, int kind, uint64_t opening, Text text):
        cdef Py_ssize_t start, stop, i = 0
        while i < text.length:
            start = i
            while i < text.length and not Py_UNICODE_ISSPACE(at(text, i)):
                i += 1
            if i > start:
                stop = min(i, start + LONGEST_TOKEN) if kind == FIELD else i
                self.add(fold(opening, text, start, stop), kind, start, stop)
            i += 1


def scan(pieces):
    cdef int method
    cdef str prefix, text
    cdef Py_ssize_t done = 0, most_tokens = 0
    for method, prefix, text in pieces:
        most_tokens += len(text) + 1
    cdef Terms found = Terms(most_tokens)
    cdef int64_t[::1] offsets = np.zeros(len(pieces) + 1, np.int64)
    for method, prefix, text in pieces:
        found.add_piece(method, view(prefix), view(text))
        done += 1
        offsets[done] = found.tokens
    return (
        found.sequence.base[:found.tokens],
        offsets.base,
        found.keys.base[:found.terms],
        found.kinds.base[:found.terms],
        found.spellings.base[:found.spelling_offsets[found.terms]],
        found.spelling_offsets.base[:found.terms + 1],
    )
