"""The compiled twin of keys.py."""

from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

from dgm_cli.kernels.scanner import KEY_MULTIPLIER, KEY_SEED

cdef extern from *:
    void __builtin_prefetch(const void *) nogil

cdef enum:
    LOOKAHEAD = 16  # slots are hit at random, so each is prefetched this many keys early
    BATCH = 32
    GUESSES = 4
    STEPS = 16


def run_keys(
    const uint64_t[::1] term_keys,
    const int32_t[::1] sequence,
    const int64_t[::1] starts,
    Py_ssize_t size,
):
    cdef uint64_t[::1] keys = np.empty(starts.shape[0], np.uint64)
    cdef uint64_t key, seed = KEY_SEED, multiplier = KEY_MULTIPLIER
    cdef Py_ssize_t i, place
    with nogil:
        for i in range(starts.shape[0]):
            key = seed
            for place in range(starts[i], starts[i] + size):
                key = (key ^ term_keys[sequence[place]]) * multiplier
                key ^= key >> 32
            keys[i] = key
    return keys.base


def number_keys(const uint64_t[::1] keys):
    cdef Py_ssize_t i, count = keys.shape[0], distinct = 0
    cdef int shift = 64 - int(count + count // 2 + 1).bit_length()
    cdef uint64_t slot, last_slot = (<uint64_t>1 << (64 - shift)) - 1
    cdef int32_t[::1] table = np.zeros(last_slot + 1, np.int32)  # a key's number plus one
    cdef uint64_t[::1] seen = np.empty(count, np.uint64)
    cdef int64_t[::1] firsts = np.empty(count, np.int64)
    cdef int32_t[::1] numbers = np.empty(count, np.int32)
    with nogil:
        for i in range(count):
            if i + LOOKAHEAD < count:
                __builtin_prefetch(&table[keys[i + LOOKAHEAD] >> shift])
            slot = keys[i] >> shift
            while table[slot] and seen[table[slot] - 1] != keys[i]:
                slot = (slot + 1) & last_slot
            if not table[slot]:
                seen[distinct] = keys[i]
                firsts[distinct] = i
                distinct += 1
                table[slot] = distinct
            numbers[i] = table[slot] - 1
    return firsts.base[:distinct].copy(), numbers.base


cdef inline int32_t find(
    const uint64_t *known, int64_t count, uint64_t key, int64_t probe
) noexcept nogil:
    """Step from the guess `probe`, then bisect, so that unevenly spread keys stay quick too."""
    cdef int64_t low = 0, high = count - 1, turn = 0
    while low <= high:
        if turn >= STEPS:
            probe = (low + high) // 2
        if known[probe] == key:
            return probe
        if known[probe] < key:
            probe = low = probe + 1
        else:
            probe = high = probe - 1
        turn += 1
    return -1


def find_keys(const uint64_t[::1] known, const uint64_t[::1] wanted):
    """Interpolation search, a batch of keys at a time so that their cache misses overlap."""
    cdef int32_t[::1] positions = np.full(wanted.shape[0], -1, np.int32)
    cdef int64_t last = known.shape[0] - 1
    cdef double density = known.shape[0] / 9007199254740992.0  # keys per unit of the top 53 bits
    cdef int64_t probes[BATCH]
    cdef int64_t distance
    cdef Py_ssize_t size, i, guess, start = 0
    with nogil:
        while start < wanted.shape[0] and last >= 0:
            size = min(<Py_ssize_t>BATCH, wanted.shape[0] - start)
            for guess in range(GUESSES):
                for i in range(size):
                    distance = wanted[start + i] >> 11
                    if guess:
                        distance -= <int64_t>(known[probes[i]] >> 11)
                    else:
                        probes[i] = 0
                    probes[i] = min(max(probes[i] + <int64_t>(distance * density), 0), last)
                    __builtin_prefetch(&known[probes[i]])
            for i in range(size):
                positions[start + i] = find(&known[0], last + 1, wanted[start + i], probes[i])
            start += size
    return positions.base
