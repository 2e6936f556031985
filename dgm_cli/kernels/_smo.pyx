"""The compiled twin of smo.py."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np

cdef double FLATTEST = 1e-12


def step_pairs(
    const double[:, ::1] gram,
    double[::1] residuals,
    const double[::1] lower,
    const double[::1] upper,
    double[::1] beta,
    double tolerance,
    Py_ssize_t max_steps,
):
    cdef Py_ssize_t size = beta.shape[0], i, j, k, _
    cdef double highest, steepest, slope, curvature, gain, best_gain, step, headroom, legroom
    with nogil:
        for _ in range(max_steps):
            i, highest = 0, -INFINITY
            for k in range(size):
                if residuals[k] > highest and beta[k] < upper[k]:
                    i, highest = k, residuals[k]

            j, steepest, best_gain, step = 0, 0, 0, 0
            for k in range(size):
                slope = highest - residuals[k]
                if beta[k] > lower[k] and slope > 0:
                    steepest = max(steepest, slope)
                    curvature = max(gram[i, i] + gram[k, k] - 2 * gram[i, k], FLATTEST)
                    gain = slope * slope / curvature
                    if gain > best_gain:
                        j, best_gain, step = k, gain, slope / curvature
            if steepest <= tolerance:
                break

            headroom, legroom = upper[i] - beta[i], beta[j] - lower[j]
            step = min(step, headroom, legroom)
            beta[i] = upper[i] if step == headroom else beta[i] + step
            beta[j] = lower[j] if step == legroom else beta[j] - step
            for k in range(size):
                residuals[k] -= step * (gram[i, k] - gram[j, k])


def sum_rows(const double[:, ::1] matrix, const int64_t[:] rows, const double[:] weights):
    cdef double[::1] total = np.zeros(matrix.shape[1])
    cdef Py_ssize_t i, j
    cdef const double *row
    cdef double weight
    with nogil:
        for i in range(rows.shape[0]):
            row, weight = &matrix[rows[i], 0], weights[i]
            for j in range(total.shape[0]):
                total[j] += weight * row[j]
    return total.base


def submatrix(const double[:, ::1] matrix, const int64_t[:] rows, const int64_t[:] columns):
    cdef double[:, ::1] part = np.empty((rows.shape[0], columns.shape[0]))
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(rows.shape[0]):
            for j in range(columns.shape[0]):
                part[i, j] = matrix[rows[i], columns[j]]
    return part.base
