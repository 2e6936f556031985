"""The compiled twin of weighing.py."""

from libc.math cimport log, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

import numpy as np

cdef extern from *:
    void __builtin_prefetch(const void *) nogil

cdef enum:
    AS_IT_IS, ONE, ONE_PLUS_LOG

cdef enum:
    LOOKAHEAD = 16
    SMALL = 256

cdef struct Target:
    int32_t column
    float scale

cdef union Count:
    int32_t whole
    float real

cdef struct Block:
    const int64_t *indptr
    const int32_t *indices
    const Count *counts
    bint is_whole
    const Target *targets
    double group_length
    bint ends_group


cdef Block point_to(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const int32_t[::1] counts,
    bint is_whole,
    const uint8_t[::1] targets,
):
    cdef const Count *numbers = <const Count *>&counts[0]
    return Block(&indptr[0], &indices[0], numbers, is_whole, <const Target *>&targets[0], 0, False)


cdef double small_logs[SMALL]
for small in range(SMALL):
    small_logs[small] = 1 + log(max(small, 1))


cdef inline double transformed(Count count, bint is_whole, int frequency) noexcept nogil:
    if frequency == ONE:
        return 1
    if frequency == ONE_PLUS_LOG and is_whole and <uint32_t>count.whole < SMALL:
        return small_logs[count.whole]
    cdef double number = <double>count.whole if is_whole else <double>count.real
    return number if frequency == AS_IT_IS else 1 + log(max(number, 1))


cdef inline void scale(float *values, Py_ssize_t count, double factor) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        values[i] *= factor


def weigh_rows(groups, const int64_t[::1] rows, int frequency, bint normalise):
    cdef Py_ssize_t i, block_count = 0, most = 0
    for _, members in groups:
        block_count += len(members)
    cdef uint8_t[::1] room = np.empty(block_count * sizeof(Block), np.uint8)
    cdef Block *blocks = <Block *>&room[0]
    cdef const int64_t *starts
    block_count = 0
    for length, members in groups:
        for indptr, indices, counts, targets in members:
            is_whole = counts.dtype == np.int32
            blocks[block_count] = point_to(
                indptr, indices, counts.view(np.int32), is_whole, targets.view(np.uint8)
            )
            starts = blocks[block_count].indptr
            for i in range(rows.shape[0]):
                most += starts[rows[i] + 1] - starts[rows[i]]
            block_count += 1
        blocks[block_count - 1].group_length = length
        blocks[block_count - 1].ends_group = True

    cdef int64_t[::1] new_indptr = np.zeros(rows.shape[0] + 1, np.int64)
    cdef int32_t[::1] columns = np.empty(most, np.int32)
    cdef float[::1] values = np.empty(most, np.float32)
    cdef Py_ssize_t b, j, stop, group_start, end = 0
    cdef double value, squares, row_squares, factor
    cdef Block block
    cdef Target target
    with nogil:
        for i in range(rows.shape[0]):
            group_start = end
            squares = row_squares = 0
            for b in range(block_count):
                block = blocks[b]
                stop = block.indptr[rows[i] + 1]
                for j in range(block.indptr[rows[i]], stop):
                    if j + LOOKAHEAD < stop:
                        __builtin_prefetch(&block.targets[block.indices[j + LOOKAHEAD]])
                    target = block.targets[block.indices[j]]
                    if target.column < 0:
                        continue
                    value = target.scale * transformed(block.counts[j], block.is_whole, frequency)
                    squares += value * value
                    columns[end] = target.column
                    values[end] = value
                    end += 1
                if normalise and block.ends_group and squares:
                    factor = block.group_length / sqrt(squares)
                    scale(&values[group_start], end - group_start, factor)
                    row_squares += block.group_length * block.group_length
                    group_start, squares = end, 0
            if row_squares and row_squares != 1:
                scale(&values[new_indptr[i]], end - new_indptr[i], 1 / sqrt(row_squares))
            new_indptr[i + 1] = end
    return new_indptr.base, columns.base[:end], values.base[:end]
