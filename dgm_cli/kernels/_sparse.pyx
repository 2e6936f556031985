"""The compiled twin of sparse.py."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

cdef extern from *:
    void __builtin_prefetch(const void *) nogil

cdef enum:
    LOOKAHEAD = 8


def gather_spans(items, const int64_t[::1] starts, const int64_t[::1] offsets):
    packed = np.empty(offsets[starts.shape[0]], items.dtype)
    cdef const uint8_t[::1] source = np.ascontiguousarray(items).view(np.uint8)
    cdef uint8_t[::1] target = packed.view(np.uint8)
    cdef Py_ssize_t i, size = items.itemsize
    with nogil:
        for i in range(starts.shape[0]):
            memcpy(
                &target[offsets[i] * size],
                &source[starts[i] * size],
                (offsets[i + 1] - offsets[i]) * size,
            )
    return packed


def renumber(const int32_t[::1] items, const int32_t[::1] numbers):
    cdef int32_t[::1] renumbered = np.empty(items.shape[0], np.int32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(items.shape[0]):
            renumbered[i] = numbers[items[i]]
    return renumbered.base


def number_items(const int32_t[::1] items, int32_t[::1] numbers, int32_t[::1] renumbered):
    cdef int32_t[::1] distinct = np.empty(min(items.shape[0], numbers.shape[0]) + 1, np.int32)
    cdef int32_t item, number, count = 0
    cdef bint is_new
    cdef Py_ssize_t i
    with nogil:
        for i in range(items.shape[0]):
            item = items[i]
            number = numbers[item]
            is_new = number < 0
            distinct[count] = item  # without a branch, as in `tally`
            number += is_new * (count + 1)
            count += is_new
            numbers[item] = renumbered[i] = number
    return distinct.base[:count]


def move_entries(
    const int64_t[::1] indptr, const int32_t[::1] indices, data, const int32_t[::1] new_columns
):
    kept = np.empty_like(data)
    cdef const uint8_t[::1] source = np.ascontiguousarray(data).view(np.uint8)
    cdef uint8_t[::1] target = kept.view(np.uint8)
    cdef int64_t[::1] new_indptr = np.zeros(indptr.shape[0], np.int64)
    cdef int32_t[::1] columns = np.empty(indices.shape[0], np.int32)
    cdef Py_ssize_t row, i, end = 0, size = data.itemsize
    with nogil:
        for row in range(indptr.shape[0] - 1):
            for i in range(indptr[row], indptr[row + 1]):
                columns[end] = new_columns[indices[i]]
                copy_item(&target[0], end, &source[0], i, size)
                end += columns[end] >= 0
            new_indptr[row + 1] = end
    return new_indptr.base, columns.base[:end], kept[:end]


cdef inline void copy_item(
    uint8_t *target, Py_ssize_t to, const uint8_t *source, Py_ssize_t at, Py_ssize_t size
) noexcept nogil:
    if size == 4:  # a constant size makes it one instruction
        memcpy(target + to * 4, source + at * 4, 4)
    else:
        memcpy(target + to * size, source + at * size, size)


cdef struct Tally:
    int32_t *entry_of  # for each column, its place in the current row plus one, else 0
    int32_t *indices  # of the current row
    int32_t *counts
    int32_t length


cdef inline void tally(Tally *row, int32_t column, int32_t count) noexcept nogil:
    """Branch-free, since the processor cannot predict whether a column is new."""
    cdef int32_t entry = row.entry_of[column]
    cdef bint is_new = entry == 0
    row.indices[row.length] = column  # overwritten later, with its count, if it is not new
    row.counts[row.length] = 0
    row.length += is_new
    entry += is_new * row.length
    row.entry_of[column] = entry
    row.counts[entry - 1] += count


cdef inline int32_t end_row(Tally *row) noexcept nogil:
    cdef int32_t i, length = row.length
    for i in range(length):
        row.entry_of[row.indices[i]] = 0
    row.indices += length
    row.counts += length
    row.length = 0
    return length


def count_items(const int32_t[::1] items, const int64_t[::1] offsets, Py_ssize_t width):
    cdef Py_ssize_t row, i, rows = offsets.shape[0] - 1
    cdef int64_t[::1] indptr = np.zeros(rows + 1, np.int64)
    # Pages that are never touched cost no memory, so the outputs get their maximum length.
    cdef int32_t[::1] indices = np.empty(items.shape[0], np.int32)
    cdef int32_t[::1] counts = np.empty(items.shape[0], np.int32)
    cdef int32_t[::1] entry_of = np.zeros(width, np.int32)
    cdef Tally current = Tally(&entry_of[0], &indices[0], &counts[0], 0)
    with nogil:
        for row in range(rows):
            for i in range(offsets[row], offsets[row + 1]):
                if items[i] >= 0:
                    tally(&current, items[i], 1)
            indptr[row + 1] = indptr[row] + end_row(&current)
    return indptr.base, indices.base[:indptr[rows]], counts.base[:indptr[rows]]


def count_parts(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const int32_t[::1] counts,
    const int64_t[::1] part_offsets,
    const int32_t[::1] parts,
    Py_ssize_t width,
):
    cdef Py_ssize_t row, i, j, most = 0, rows = indptr.shape[0] - 1
    for i in range(indices.shape[0]):
        most += part_offsets[indices[i] + 1] - part_offsets[indices[i]]
    cdef int64_t[::1] new_indptr = np.zeros(rows + 1, np.int64)
    cdef int32_t[::1] new_indices = np.empty(most, np.int32)
    cdef int32_t[::1] new_counts = np.empty(most, np.int32)
    cdef int32_t[::1] entry_of = np.zeros(width, np.int32)
    cdef Tally current = Tally(&entry_of[0], &new_indices[0], &new_counts[0], 0)
    with nogil:
        for row in range(rows):
            for i in range(indptr[row], indptr[row + 1]):
                for j in range(part_offsets[indices[i]], part_offsets[indices[i] + 1]):
                    if parts[j] >= 0:
                        tally(&current, parts[j], counts[i])
            new_indptr[row + 1] = new_indptr[row] + end_row(&current)
    return new_indptr.base, new_indices.base[:new_indptr[rows]], new_counts.base[:new_indptr[rows]]


def sum_groups(indptr, indices, data, rows, factors, offsets, width):
    if data is None or data.dtype == np.float32:
        return sum_typed[float](indptr, indices, data, rows, factors, offsets, width)
    doubles = data.astype(np.float64, copy=False)
    return sum_typed[double](indptr, indices, doubles, rows, factors, offsets, width)


cdef sum_typed(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const floating[::1] data,
    const int64_t[::1] rows,
    const double[::1] factors,
    const int64_t[::1] offsets,
    Py_ssize_t width,
):
    cdef Py_ssize_t group, i, j, end = 0, groups = offsets.shape[0] - 1
    cdef Py_ssize_t most = 0
    for i in range(rows.shape[0]):
        most += indptr[rows[i] + 1] - indptr[rows[i]]
    most = min(most, groups * width)
    cdef int64_t[::1] new_indptr = np.zeros(groups + 1, np.int64)
    cdef int32_t[::1] columns = np.empty(most + 1, np.int32)
    cdef double[::1] sums = np.zeros(most)
    cdef int32_t[::1] entry_of = np.zeros(width, np.int32)
    cdef bint ones = data is None
    cdef double factor
    cdef int64_t start
    cdef int32_t entry
    with nogil:
        for group in range(groups):
            start = end
            for i in range(offsets[group], offsets[group + 1]):
                factor = factors[i]
                for j in range(indptr[rows[i]], indptr[rows[i] + 1]):
                    entry = entry_of[indices[j]]
                    columns[end] = indices[j]  # without a branch, as in `tally`
                    end += entry == 0
                    entry += (entry == 0) * (end - start)
                    entry_of[indices[j]] = entry
                    sums[start + entry - 1] += factor if ones else factor * data[j]
            for j in range(start, end):
                entry_of[columns[j]] = 0
            new_indptr[group + 1] = end
    return new_indptr.base, columns.base[:end], sums.base[:end]


def transpose(const int64_t[::1] indptr, const int32_t[::1] indices, data, Py_ssize_t width):
    moved = np.empty_like(data)
    cdef const uint8_t[::1] source = np.ascontiguousarray(data).view(np.uint8)
    cdef uint8_t[::1] target = moved.view(np.uint8)
    cdef int64_t[::1] starts = np.zeros(width + 2, np.int64)
    cdef int32_t[::1] rows = np.empty(indices.shape[0], np.int32)
    cdef Py_ssize_t row, i, place, size = data.itemsize
    with nogil:
        for i in range(indices.shape[0]):
            starts[indices[i] + 2] += 1
        for i in range(width):
            starts[i + 2] += starts[i + 1]
        for row in range(indptr.shape[0] - 1):
            for i in range(indptr[row], indptr[row + 1]):
                place = starts[indices[i] + 1]
                starts[indices[i] + 1] += 1
                rows[place] = row
                copy_item(&target[0], place, &source[0], i, size)
    return starts.base[:width + 1], rows.base, moved


def multiply(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const float[::1] data,
    const int64_t[::1] weight_indptr,
    const int32_t[::1] weight_indices,
    const floating[::1] weights,
    Py_ssize_t width,
):
    cdef double[:, ::1] product = np.zeros((indptr.shape[0] - 1, width))
    cdef Py_ssize_t row, i, j
    cdef double value
    cdef double *sums
    with nogil:
        for row in range(product.shape[0]):
            sums = &product[row, 0]
            for i in range(indptr[row], indptr[row + 1]):
                value = data[i]
                if i + 2 * LOOKAHEAD < indices.shape[0]:
                    __builtin_prefetch(&weight_indptr[indices[i + 2 * LOOKAHEAD]])
                    __builtin_prefetch(&weights[weight_indptr[indices[i + LOOKAHEAD]]])
                    __builtin_prefetch(&weight_indices[weight_indptr[indices[i + LOOKAHEAD]]])
                for j in range(weight_indptr[indices[i]], weight_indptr[indices[i] + 1]):
                    sums[weight_indices[j]] += value * weights[j]
    return product.base
