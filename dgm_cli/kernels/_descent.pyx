"""The compiled twin of descent.py."""

from libc.stdint cimport int32_t, int64_t

cdef extern from *:
    """
    typedef float four_floats __attribute__((vector_size(16), aligned(4)));
    """
    # Cython has no vector type, so we tell it that this is a number. Calling it `float` would
    # merge it with the other member of `Lanes`.
    # The C compiler does each sum or product in all four lanes.
    ctypedef double four_floats
    void __builtin_prefetch(const void *) nogil

ctypedef fused Lanes:
    float
    four_floats

cdef enum:
    LOOKAHEAD = 64


cdef void sweep_lanes(
    Lanes *plane,
    Py_ssize_t features,
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const float[::1] data,
    const double[::1] bounds,
    const double[::1] ridges,
    const double[:, ::1] signs,
    double[:, ::1] alphas,
    double[:, ::1] curvatures,
    const int64_t[::1] order,
    double[:, ::1] gradients,
) noexcept nogil:
    cdef Lanes *bias = plane + 2 * features
    cdef Lanes *feature
    cdef Lanes even, odd, step
    cdef Lanes found  # `lanes` views it as separate floats
    cdef float *lanes = <float *>&found
    cdef Py_ssize_t turn, i, j, k, start, stop
    cdef double alpha
    cdef bint moves
    for turn in range(order.shape[0]):
        i = order[turn]
        start, stop = indptr[i], indptr[i + 1]
        for j in range(start, min(start + LOOKAHEAD, stop)):
            __builtin_prefetch(&plane[2 * <int64_t>indices[j]])
        # Two sums, so that an addition need not wait for the one before.
        even, odd = bias[0], bias[0] - bias[0]
        for j in range(start, stop):
            if j + LOOKAHEAD < stop:
                __builtin_prefetch(&plane[2 * <int64_t>indices[j + LOOKAHEAD]])
            even, odd = odd, even + plane[2 * <int64_t>indices[j]] * data[j]
        found = even + odd
        moves = False
        for k in range(signs.shape[1]):
            gradients[i, k] = signs[i, k] * lanes[k] - 1 + ridges[i] * alphas[i, k]
            moves |= gradients[i, k] < 0 or alphas[i, k] > 0
        if not moves:
            continue
        if not curvatures[i, 0]:
            even = bias[1]
            for j in range(start, stop):
                even += plane[2 * <int64_t>indices[j] + 1] * (data[j] * data[j])
            found = even
            for k in range(signs.shape[1]):
                curvatures[i, k] = lanes[k] + ridges[i]
        moves = False
        for k in range(signs.shape[1]):
            alpha = min(max(alphas[i, k] - gradients[i, k] / curvatures[i, k], 0), bounds[i])
            lanes[k] = (alpha - alphas[i, k]) * signs[i, k]
            moves |= alpha != alphas[i, k]
            alphas[i, k] = alpha
        if moves:
            step = found
            bias[0] += step * bias[1]
            for j in range(start, stop):
                feature = plane + 2 * <int64_t>indices[j]
                feature[0] += step * feature[1] * data[j]


def sweep(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const float[::1] data,
    const double[::1] bounds,
    const double[::1] ridges,
    const double[:, ::1] signs,
    double[:, ::1] alphas,
    double[:, ::1] curvatures,
    float[:, :, ::1] plane,
    const int64_t[::1] order,
    double[:, ::1] gradients,
):
    cdef Py_ssize_t features = plane.shape[0] - 1
    with nogil:
        if plane.shape[2] == 1:
            sweep_lanes[float](
                &plane[0, 0, 0], features, indptr, indices, data,
                bounds, ridges, signs, alphas, curvatures, order, gradients,
            )
        else:
            sweep_lanes[four_floats](
                <four_floats *>&plane[0, 0, 0], features, indptr, indices, data,
                bounds, ridges, signs, alphas, curvatures, order, gradients,
            )
