"""The compiled twin of evidence.py."""

from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np


def sum_evidence(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const float[::1] data,
    const float[::1] evidence,
    const uint8_t[::1] blocks,
    Py_ssize_t block_count,
):
    cdef double[:, ::1] squares = np.zeros((indptr.shape[0] - 1, block_count))
    cdef double[:, ::1] cubes = np.zeros((indptr.shape[0] - 1, block_count))
    cdef Py_ssize_t row, i, block
    cdef double w
    with nogil:
        for row in range(squares.shape[0]):
            for i in range(indptr[row], indptr[row + 1]):
                w, block = evidence[indices[i]] * (data[i] != 0), blocks[indices[i]]
                squares[row, block] += w * w
                cubes[row, block] += w * w * w
    return squares.base, cubes.base
