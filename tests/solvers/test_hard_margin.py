"""The hard margin: worked examples, margins known by construction, and a linear program."""

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.svm import SVC

from dgm_cli.arrays.rows import Rows
from dgm_cli.solvers.classifier import NotSeparableError
from dgm_cli.solvers.gram import Kernel
from dgm_cli.solvers.hard_margin import (
    UndecidedError,
    fit_hard_margin,
    fit_hard_margin_planes,
    refuted_in_feature_space,
)

XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]


def problem(points, labels, classes=None):
    rows = Rows.from_dense(np.array(points, np.float32))
    return rows, np.array(labels, np.int32), classes or int(max(labels)) + 1


def slab(margin):
    """Rows on either side of x₀ = 0, in which mirrored pairs make that plane the best."""
    random = np.random.default_rng(0)
    points, labels = random.normal(size=(200, 4)), np.arange(200) % 2
    points[1:40:2] = points[:40:2]
    points[:, 0] = (
        (2 * labels - 1) * margin * np.where(np.arange(200) < 40, 1, 1 + random.random(200))
    )
    return points, labels


@pytest.mark.parametrize("shift", [0, 1_000_000])
def test_the_worked_example(shift):
    fit = fit_hard_margin_planes(*problem(np.array([[3, 3], [4, 3], [1, 1]]) + shift, [1, 1, 0]))
    np.testing.assert_allclose(fit.weights, [[0.5, 0.5]], rtol=1e-12)
    np.testing.assert_allclose(fit.biases, [-2 - shift], rtol=1e-12)
    np.testing.assert_allclose(fit.margins, [2**0.5], rtol=1e-12)
    assert fit.support[0].tolist() == [0, 2]
    assert fit.converged


def test_xor_is_refused_by_the_linear_kernel():
    with pytest.raises(NotSeparableError, match="soft margin") as refusal:
        fit_hard_margin_planes(*problem(*XOR))
    assert refusal.value.classes == (0, 1)


@pytest.mark.parametrize("kernel", [Kernel("rbf"), Kernel("poly", degree=2)], ids=["rbf", "poly"])
def test_xor_is_solved_by_the_other_kernels(kernel):
    rows, labels, classes = problem(*XOR)
    fit = fit_hard_margin(rows, labels, classes, kernel)
    np.testing.assert_allclose(fit.classifier.scores(rows)[:, 1], [-1, -1, 1, 1], atol=1e-8)
    assert fit.support.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("margin", [1, 1e-2, 1e-4])
def test_thin_margins_are_exact(margin):
    fit = fit_hard_margin_planes(*problem(*slab(margin)))
    assert fit.converged
    assert fit.margins == pytest.approx([margin], rel=1e-6)
    assert fit.support[0].tolist() == list(range(40))


def test_a_margin_too_thin_to_maximise_still_separates_and_says_so():
    points, labels = slab(1e-11)
    fit = fit_hard_margin_planes(*problem(points, labels))
    assert not fit.converged
    assert ((points @ fit.weights[0] + fit.biases[0] > 0) == labels).all()


def test_separability_and_optimality_on_random_grids():
    """Points of a small grid are often equal, in line or in a plane, which is the hard case."""
    random = np.random.default_rng(0)
    answers = []
    for _ in range(60):
        points = random.integers(-2, 3, (random.integers(3, 12), random.integers(1, 5)))
        labels = np.append([0, 1], random.integers(0, 2, len(points) - 2))
        left = (1 - 2 * labels)[:, None] * np.column_stack([points, np.ones(len(points))])
        program = linprog(np.zeros(left.shape[1]), left, -np.ones(len(left)), bounds=(None, None))
        answers.append(program.success)
        if program.success:
            theirs = SVC(C=1e7, kernel="linear", tol=1e-8).fit(points, labels)
            ours = fit_hard_margin_planes(*problem(points, labels))
            np.testing.assert_allclose(ours.weights, theirs.coef_, atol=1e-4)
        else:
            with pytest.raises(NotSeparableError):
                fit_hard_margin_planes(*problem(points, labels))
    assert 15 < sum(answers) < 45


def test_a_polynomial_separates_as_many_turns_as_its_degree():
    rows, labels, classes = problem([[-2], [-1], [0], [1], [2]], [0, 1, 0, 1, 1])
    with pytest.raises(NotSeparableError):
        fit_hard_margin(rows, labels, classes, Kernel("poly", degree=2))
    cubic = fit_hard_margin(rows, labels, classes, Kernel("poly", degree=3))
    assert (cubic.classifier.scores(rows).argmax(axis=1) == labels).all()
    for degree, refuted in (2, True), (3, False), (4, False):
        kernel = Kernel("poly", degree=degree)
        assert refuted_in_feature_space(rows, 2.0 * labels - 1, kernel, lambda _: None) == refuted


def test_rbf_separates_random_labels_but_not_equal_rows():
    random = np.random.default_rng(0)
    points, labels = random.random((150, 2)), random.integers(0, 3, 150)
    rows, labels, classes = problem(points, labels)
    fit = fit_hard_margin(rows, labels, classes, Kernel("rbf", 20))
    own_scores = fit.classifier.scores(rows)[np.arange(150), labels]
    assert fit.converged
    assert own_scores.min() == pytest.approx(1, abs=1e-4)
    with pytest.raises(UndecidedError):
        fit_hard_margin(rows, labels, classes, Kernel("rbf", 1e-9))

    shuffled = Rows(
        np.array([0, 2, 3, 5]), np.int32([0, 1, 0, 1, 0]), np.float32([1, 2, 7, 2, 1]), 2
    )
    with pytest.raises(NotSeparableError) as refusal:
        fit_hard_margin(shuffled, np.int32([2, 1, 0]), 3, Kernel("rbf"))
    assert (refusal.value.classes, refusal.value.equal_rows) == ((0, 2), (0, 2))


def test_each_class_stands_against_the_rest():
    points, labels = np.array([[0, 0], [4, 0], [0, 4]]), [0, 1, 3]
    shares = []
    fit = fit_hard_margin_planes(*problem(points, labels), jobs=2, advance=shares.append)
    assert (points @ fit.weights.T + fit.biases).argmax(axis=1).tolist() == labels
    assert fit.margins == pytest.approx([2**0.5, 2, 0, 2])
    assert sum(shares) == pytest.approx(1)
    with pytest.raises(NotSeparableError) as refusal:
        fit_hard_margin_planes(*problem([[0], [1], [2]], [0, 1, 2]))
    assert refusal.value.classes == (1,)


def test_sparse_rows_agree_with_libsvm():
    random = np.random.default_rng(0)
    rows, labels, classes = problem(random.random((400, 1500)) < 0.01, random.integers(0, 2, 400))
    theirs = SVC(C=1e6, kernel="linear", tol=1e-8).fit(rows.to_scipy(), labels)
    ours = fit_hard_margin_planes(rows, labels, classes)
    np.testing.assert_allclose(ours.weights, theirs.coef_.toarray(), atol=1e-6)
    assert ours.support[0].tolist() == sorted(theirs.support_)


def test_rounding_is_not_mistaken_for_inseparability():
    rows, labels, classes = problem([[2020], [2021], [2022]], [0, 1, 0])
    with pytest.raises(UndecidedError, match="too thin"):
        fit_hard_margin(rows, labels, classes, Kernel("poly", 1e-9, degree=2))
