"""The compiled twin of backprop.py."""

from libc.stdint cimport int32_t, int64_t

import numpy as np


cdef inline void add_scaled(
    float* target, const float* source, float scale, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        target[k] += scale * source[k]


def add_weighted_rows(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const float[::1] data,
    const float[:, ::1] weights,
    float[:, ::1] sums,
):
    cdef Py_ssize_t row, entry, units = sums.shape[1]
    with nogil:
        for row in range(sums.shape[0]):
            for entry in range(indptr[row], indptr[row + 1]):
                add_scaled(&sums[row, 0], &weights[indices[entry], 0], data[entry], units)


def feature_gradients(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const float[::1] data,
    const float[:, ::1] deltas,
    int32_t[::1] slots,
):
    cdef Py_ssize_t row, entry, slot, count = 0, units = deltas.shape[1]
    found = np.empty(indices.shape[0], np.int32)
    cdef int32_t[::1] features = found
    with nogil:
        for entry in range(indices.shape[0]):
            if slots[indices[entry]] < 0:
                slots[indices[entry]] = count
                features[count] = indices[entry]
                count += 1

    summed = np.zeros((count, units), np.float32)
    cdef float[:, ::1] gradients = summed
    with nogil:
        for row in range(deltas.shape[0]):
            for entry in range(indptr[row], indptr[row + 1]):
                slot = slots[indices[entry]]
                add_scaled(&gradients[slot, 0], &deltas[row, 0], data[entry], units)
        for slot in range(count):
            slots[features[slot]] = -1
    return found[:count], summed


def descend_rows(
    float[:, ::1] weights,
    const int32_t[::1] features,
    const float[:, ::1] gradients,
    const float[::1] rates,
):
    cdef Py_ssize_t slot, units = weights.shape[1]
    with nogil:
        for slot in range(features.shape[0]):
            add_scaled(&weights[features[slot], 0], &gradients[slot, 0], -rates[slot], units)
