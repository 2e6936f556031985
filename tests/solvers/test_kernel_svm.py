"""The kernel SVM against LIBSVM, through scikit-learn's SVC."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from dgm_cli.arrays.rows import Rows
from dgm_cli.errors import DataError, UsageError
from dgm_cli.kernels import PLAIN_TWINS, smo
from dgm_cli.solvers import dual, kernel_svm
from dgm_cli.solvers.gram import Kernel, default_gamma
from dgm_cli.solvers.kernel_svm import MAX_CLASSES, MAX_ROWS, fit_kernel_svm

RBF = Kernel("rbf", 0.7)
KERNELS = [Kernel("linear"), RBF, Kernel("poly", 0.5, 3, 1.0)]


def blobs(count=300, classes=2, sparse=False):
    """Overlapping classes."""
    random = np.random.default_rng(0)
    labels = (np.arange(count) % classes).astype(np.int32)
    width = 200 if sparse else 5
    points = random.normal(size=(classes, width))[labels] * 0.7 + random.normal(size=(count, width))
    if sparse:
        points *= random.random(points.shape) < 0.05
    return (points / 2).astype(np.float32), labels


def fit(points, labels, kernel=RBF, cost=2.0, classes=None, **options):
    classes = classes or int(labels.max()) + 1
    return fit_kernel_svm(Rows.from_dense(points), labels, classes, kernel, cost, **options)


def libsvm(kernel, **options):
    shape = {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    return SVC(C=2, kernel=kernel.name, tol=1e-6, decision_function_shape="ovo", **shape, **options)


@pytest.fixture
def precise(monkeypatch):
    monkeypatch.setattr(kernel_svm, "_TOLERANCE", 1e-6)


@pytest.mark.usefixtures("precise")
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_support_vectors_and_decisions_are_libsvms(kernel, sparse):
    points, labels = blobs(400, sparse=sparse)
    ours = fit(points[:300], labels[:300], kernel, row_weights=np.array([1.0, 1.5])[labels[:300]])
    theirs = libsvm(kernel, class_weight={0: 1, 1: 1.5}).fit(points[:300], labels[:300])
    assert ours.converged
    assert isinstance(ours.classifier.vectors.columns, Rows) == sparse
    assert ours.support.tolist() == sorted(theirs.support_)
    f = theirs.decision_function(points)
    scores = ours.classifier.scores(Rows.from_dense(points))
    np.testing.assert_allclose(scores, np.column_stack([-f, f]), atol=1e-3)


def test_the_margin_is_one_over_the_length_of_w():
    points, labels = blobs()
    w = libsvm(Kernel("linear")).fit(points, labels).coef_
    margins = fit(points, labels, Kernel("linear")).margins
    assert margins == pytest.approx([1 / np.linalg.norm(w)], rel=2e-3)


def test_the_squared_hinge_is_a_hard_margin_on_a_ridged_kernel():
    points, labels = blobs()
    gram = rbf_kernel(points.astype(float), gamma=RBF.gamma)
    theirs = SVC(C=1e9, kernel="precomputed").fit(gram + np.eye(len(gram)) / (2 * 2.0), labels)
    scores = fit(points, labels, squared_hinge=True).classifier.scores(Rows.from_dense(points))
    np.testing.assert_allclose(scores[:, 1], theirs.decision_function(gram), atol=5e-3)


def test_many_classes_are_decided_by_libsvms_vote():
    points, labels = blobs(1500, classes=6)
    rows = Rows.from_dense(points)
    classifier = fit(points[:500], labels[:500]).classifier
    theirs = libsvm(RBF).fit(points[:500], labels[:500])
    decisions = classifier.decisions(rows)
    first, second = np.triu_indices(6, 1)
    expected = theirs.decision_function(points)
    np.testing.assert_allclose(decisions[:, first, second], expected, atol=5e-3)
    votes = (decisions > 0).sum(axis=2)
    assert (votes.max(axis=1) < 5).any()  # some rows have no class that wins every contest
    winners = classifier.scores(rows).argmax(axis=1)
    assert (votes[np.arange(len(rows)), winners] == votes.max(axis=1)).all()


def test_neither_threads_nor_a_small_cache_change_the_result(monkeypatch):
    points, labels = blobs(900, classes=3)
    shares = []
    alone = fit(points, labels).classifier
    threaded = fit(points, labels, jobs=3, advance=shares.append).classifier
    np.testing.assert_array_equal(threaded.alphas, alone.alphas)
    assert sum(shares) == pytest.approx(1)
    assert min(shares) > 0
    monkeypatch.setattr(dual, "_CACHE_BYTES", 0)
    rows = Rows.from_dense(points)
    cramped = fit(points, labels).classifier
    np.testing.assert_allclose(cramped.scores(rows), alone.scores(rows), atol=5e-3)


def test_an_interrupt_stops_every_thread():
    calls = []

    def interrupt(share):
        calls.append(share)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(*blobs(3000, classes=30), jobs=2, advance=interrupt)
    assert len(calls) < 30 * 29 / 2


@pytest.mark.parametrize("labels", [[3, 3, 1, 3], [2, 2, 2, 2]])
def test_a_class_may_have_one_row_or_none(labels):
    points = np.array([[0, 0], [0, 1], [5, 5], [1, 0]], np.float32)
    classifier = fit(points, np.array(labels, np.int32), cost=10, classes=5).classifier
    classifier.check(2, 5)
    scores = classifier.scores(Rows.from_dense(points))
    assert np.isfinite(scores).all()
    assert scores.argmax(axis=1).tolist() == labels


def test_a_solver_that_runs_out_of_rounds_says_so(monkeypatch):
    points, labels = blobs()
    monkeypatch.setattr(kernel_svm, "_MIN_ROUNDS", 1 - len(points))
    assert not fit(points, labels).converged


def test_default_gamma_is_scikit_learns_on_centred_columns():
    points, _ = blobs()
    points -= points.mean(axis=0)
    expected = 1 / (points.shape[1] * points.var())
    assert default_gamma(Rows.from_dense(points)) == pytest.approx(expected, rel=1e-5)
    assert default_gamma(Rows.from_dense(points + 100)) == pytest.approx(expected, rel=1e-4)
    assert default_gamma(Rows.from_dense(np.full((7, 2), 0.1, np.float32))) == 1


def test_problems_too_big_are_refused():
    with pytest.raises(DataError, match=f"{MAX_ROWS:,}.*--kernel linear"):
        fit(*blobs(MAX_ROWS + 1))
    with pytest.raises(DataError, match=f"{MAX_CLASSES} classes"):
        fit(*blobs(classes=MAX_CLASSES + 1))
    points, labels = blobs()
    with pytest.raises(DataError, match="overflows"):
        fit(points * 1e30, labels, Kernel("poly"))


@pytest.mark.parametrize(
    "options",
    [
        {"cost": -1},
        {"cost": np.nan},
        {"kernel": Kernel("rbf", 0)},
        {"kernel": Kernel("poly", degree=0)},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(UsageError, match="must be"):
        fit(*blobs(), **options)


def test_check_refuses_arrays_that_do_not_fit():
    good = fit(*blobs(classes=3, sparse=True)).classifier
    good.check(200, 3)
    vectors, columns = good.vectors, good.vectors.columns
    stray = replace(columns, indices=columns.indices + len(vectors))
    for damage, problem in [
        ({"trained": good.trained + 1}, "index is out of range"),
        ({"offsets": good.offsets[1:]}, "offsets"),
        ({"alphas": good.alphas[1:]}, "shape"),
        ({"biases": good.biases * np.nan}, "number is out of range"),
        ({"vectors": replace(vectors, kernel=Kernel("rbf", np.nan))}, "gamma"),
        ({"vectors": replace(vectors, columns=stray)}, "index is out of range"),
        ({"vectors": replace(vectors, columns=columns.slice(0, 199))}, "shape"),
    ]:
        with pytest.raises(ValueError, match=problem):
            replace(good, **damage).check(200, 3)


@pytest.mark.parametrize("steps", [1, 7, 10_000])
def test_pair_steps_equal_their_plain_twin(steps):
    points, labels = blobs(60)
    gram, signs = rbf_kernel(points.astype(float)), 2.0 * labels - 1
    lower, upper = np.minimum(3 * signs, 0), np.maximum(3 * signs, 0)
    results = []
    for step_pairs in smo.step_pairs, PLAIN_TWINS["step_pairs"]:
        beta, residuals = np.zeros(60), signs.copy()
        step_pairs(gram, residuals, lower, upper, beta, 1e-10, steps)
        np.testing.assert_allclose(residuals, signs - gram @ beta, atol=1e-10)
        results.append(beta)
    assert results[0].any()
    np.testing.assert_allclose(*results, atol=1e-6)


@pytest.mark.parametrize("squared_hinge", [False, True])
def test_shrinking_does_not_change_the_result(monkeypatch, squared_hinge):
    points, labels = blobs(1500)
    points[:, 0] += labels  # so that most rows are no support vectors
    rows = Rows.from_dense(points)
    whole = fit(points, labels, cost=20, squared_hinge=squared_hinge)
    monkeypatch.setattr(dual, "_SHRINK_FROM_ROWS", 200)
    monkeypatch.setattr(dual, "_SHRINK_EVERY", 1)
    shrunk = fit(points, labels, cost=20, squared_hinge=squared_hinge)
    assert shrunk.converged
    assert not np.array_equal(shrunk.classifier.biases, whole.classifier.biases)  # another path
    np.testing.assert_allclose(
        shrunk.classifier.scores(rows), whole.classifier.scores(rows), atol=1e-2
    )
