from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import exp_map_riemann, log_map_riemann, tangent_space
from scipy.linalg import hadamard
from threadpoolctl import threadpool_info, threadpool_limits

from passerby import PasserbyError
from passerby.spd import distance, exp_map, karcher_mean, log_map, tangent_vectors

PRECISIONS = [(np.float32, 1e-4), (np.float64, 1e-9)]
PAIRWISE = [distance, log_map, tangent_vectors]
# Partial blocks and odd sizes in lanes, and both ways for large matrices.
SHAPES = [(3, 1), (37, 2), (5, 3), (70, 8), (1, 8), (33, 13), (17, 32), (1, 40), (2, 130)]
seeds, sizes = st.integers(0, 2**31), st.integers(1, 12)


@pytest.mark.parametrize(("dtype", "accuracy"), PRECISIONS)
@pytest.mark.parametrize(("count", "size"), SHAPES)
def test_agrees_with_pyriemann(spd, count, size, dtype, accuracy):
    points, pole = spd(count, size, dtype=dtype), spd((), size, 5, seed=1, dtype=dtype)
    tangents = (points - pole) / 4
    exact, exact_pole, exact_tangents = (array.astype(float) for array in (points, pole, tangents))
    for ours, theirs in [
        (tangent_vectors(points, pole), tangent_space(exact, exact_pole)),
        (distance(points, pole), distance_riemann(exact, exact_pole)),
        (log_map(points, pole), log_map_riemann(exact, exact_pole, C12=True)),
        (exp_map(tangents, pole), exp_map_riemann(exact_tangents, exact_pole, Cm12=True)),
        (karcher_mean(points, tolerance=1e-11), mean_riemann(exact, tol=1e-11, maxiter=500)),
    ]:
        assert ours.dtype == dtype
        assert ours.shape == theirs.shape
        assert_allclose(ours, theirs, rtol=0, atol=accuracy)


@pytest.mark.parametrize("size", [4, 40])
@pytest.mark.parametrize("function", [*PAIRWISE, exp_map])
def test_leading_axes_broadcast(spd, function, size):
    points, poles = spd((3, 1), size), spd(2, size, seed=1)
    expected = [[function(point[0], pole) for pole in poles] for point in points]
    assert_allclose(function(points, poles), expected, rtol=1e-9, atol=1e-9)
    assert function(points[:0], poles).shape == (0, *np.shape(expected)[1:])


@given(seeds, sizes)
def test_maps_are_inverse(spd, seed, size):
    points, poles = spd(5, size, 1e3, seed), spd(5, size, 1e3, seed + 1)
    assert distance(exp_map(log_map(points, poles), poles), points).max() < 1e-8


@given(seeds, sizes)
def test_distance_is_an_affine_invariant_metric(spd, seed, size):
    a, b, c, mix = spd((4, 6), size, 100, seed)
    assert_allclose(distance(a, b), distance(b, a), atol=1e-10)
    assert_allclose(distance(mix @ a @ mix, mix @ b @ mix), distance(a, b), atol=1e-8)
    assert_allclose(np.linalg.norm(tangent_vectors(a, b), axis=1), distance(a, b), atol=1e-10)
    assert (distance(a, c) <= distance(a, b) + distance(b, c) + 1e-10).all()
    assert distance(a, a).max() < 1e-12


@pytest.mark.parametrize(("dtype", "accuracy"), PRECISIONS)
@given(st.lists(st.integers(-2, 2), min_size=36, max_size=36), st.sampled_from([0, 1e-20, 1e-7, 1]))
def test_sparse_matrices_and_repeated_eigenvalues(dtype, accuracy, entries, strength):
    noise = np.reshape(entries, (6, 6)) * (np.abs(entries) == 2).reshape(6, 6)
    point = (np.eye(6) + strength * noise @ noise.T).astype(dtype)
    values, vectors = np.linalg.eigh(point.astype(float))
    logarithm = log_map(point, np.eye(6, dtype=dtype))
    assert_allclose(logarithm, vectors * np.log(values) @ vectors.T, atol=accuracy)
    assert_allclose(exp_map(logarithm, np.eye(6, dtype=dtype)), point, atol=accuracy * values[-1])


@pytest.mark.parametrize("size", [4, 64])
def test_condition_numbers_of_1e10_in_opposite_directions(size):
    # Powers of two in a Hadamard basis are exact, and so is the answer. Whitened, the condition is 3e20.
    turn, powers = hadamard(size) / np.sqrt(size), np.linspace(-17, 17, size).round()
    point, pole = turn * 2**powers @ turn.T, turn * 2**-powers @ turn.T
    logs = 2 * powers * np.log(2)
    assert_allclose(distance(point, pole), np.linalg.norm(logs), rtol=1e-6)
    rows, columns = np.triu_indices(size)
    expected = (turn * logs @ turn.T)[rows, columns] * np.where(rows == columns, 1, np.sqrt(2))
    assert_allclose(tangent_vectors(point, pole), expected, atol=1e-5)
    assert_allclose(log_map(point, pole) / 2**17, turn * (2**-powers * logs) @ turn.T / 2**17, atol=1e-5)
    assert distance(karcher_mean([point, pole]), np.eye(size)) < 1e-5
    assert distance(point, point) < 1e-9
    assert_allclose(exp_map(pole, pole), np.e * pole, atol=1e-5 * pole.max())


@pytest.mark.parametrize("condition", [1e2, 1e3, 1e4, 1e5])
def test_float32_keeps_its_accuracy_when_ill_conditioned(spd, condition):
    points, pole = spd(300, 8, condition, dtype=np.float32), spd((), 8, condition, 1, np.float32)
    for given_pole in (pole, np.eye(8, dtype=np.float32), points[0]):
        exact = tangent_vectors(points.astype(float), given_pole.astype(float))
        assert_allclose(tangent_vectors(points, given_pole), exact, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("dtype", "accuracy"), PRECISIONS)
def test_features_in_very_different_units(spd, dtype, accuracy):
    points, units = spd(40, 6, dtype=dtype), (2.0 ** np.arange(-15, 15, 5)).astype(dtype)
    scaled = points * units * units[:, None]
    assert_allclose(distance(scaled, scaled[0]), distance(points, points[0]), atol=accuracy)
    assert_allclose(karcher_mean(scaled) / units / units[:, None], karcher_mean(points), atol=10 * accuracy)
    lengths = np.linalg.norm(tangent_vectors(scaled, scaled[0]), axis=1)
    assert_allclose(lengths, distance(points, points[0]), atol=accuracy)


@pytest.mark.parametrize(("count", "size"), [(9, 5), (2, 40)])
@pytest.mark.parametrize(
    ("dtype", "power", "accuracy"),
    [(np.float32, power, 1e-4) for power in (-115, -70, 70, 120)]
    + [(np.float64, power, 1e-9) for power in (-1000, -530, 530, 1000)],
)
def test_any_overall_scale(spd, count, size, dtype, power, accuracy):
    points, pole, scale = spd(count, size, dtype=dtype), spd((), size, 3, 1, dtype), dtype(2.0**power)
    assert_allclose(
        tangent_vectors(points * scale, pole * scale), tangent_vectors(points, pole), atol=accuracy
    )
    for function in (log_map, exp_map):
        expected = function(points, pole)
        assert_allclose(
            function(points * scale, pole * scale) / scale, expected, atol=accuracy * expected.max()
        )
    assert_allclose(karcher_mean(points * scale) / scale, karcher_mean(points), atol=10 * accuracy)
    for other, apart in ((pole, 1), (pole / scale, 2)):
        assert_allclose(distance(pole * scale, other), apart * abs(power) * np.log(2) * size**0.5, rtol=1e-6)
    assert distance(karcher_mean([pole * scale, pole / scale]), pole) < 100 * accuracy


@pytest.mark.filterwarnings("error")
@given(seeds, st.integers(2, 10), st.integers(2, 30), st.sampled_from([2, 1e3, 1e6, 1e10]))
def test_the_mean_balances_its_points_however_far_apart(spd, seed, size, count, condition):
    points, weights = spd(count, size, condition, seed), np.random.default_rng(seed).uniform(size=count)
    vectors = tangent_vectors(points, karcher_mean(points, weights))
    assert np.linalg.norm(np.average(vectors, axis=0, weights=weights)) < 1e-5


def test_means_of_several_sets(spd):
    sets, weights = spd((2, 3, 7), 4), np.arange(7)
    expected = [[mean_riemann(points, sample_weight=weights) for points in row] for row in sets]
    assert_allclose(karcher_mean(sets, weights), expected, atol=1e-7)


def test_an_unfinished_mean_warns(spd):
    with pytest.warns(RuntimeWarning, match="still moving"):
        karcher_mean(spd(9, 4), max_iterations=1)


def test_threads_do_not_change_results(spd, monkeypatch):
    points = spd(201, 8, dtype=np.float32)
    monkeypatch.setattr("passerby.spd.spectral._WORK_PER_THREAD", 1)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    alone = tangent_vectors(points, points[0])
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    assert_array_equal(tangent_vectors(points, points[0]), alone)


def test_arrays_as_users_have_them(spd):
    points = spd(6, 3)
    before, expected = points.copy(), distance(points, np.eye(3))
    frozen = np.broadcast_to(points, points.shape)
    for form in (points.tolist(), np.asfortranarray(points), points.astype(">f8"), frozen):
        assert_allclose(distance(form, np.eye(3, dtype=int)), expected)
    assert_allclose(distance(points[::-2], np.eye(3)), expected[::-2])
    assert_allclose(distance(points + np.triu(points, 1) * 1e-7, np.eye(3)), expected, atol=1e-5)
    assert_array_equal(points, before)
    assert points.flags.writeable


def with_entry(value):
    def spoil(matrix):
        matrix[0, 1] = value

    return spoil


def drop_rank(matrix):
    values, vectors = np.linalg.eigh(matrix.astype(float))
    matrix[:] = vectors[:, 1:] * values[1:] @ vectors[:, 1:].T


FAULTS = [
    (with_entry(np.nan), "NaN or infinity"),
    (with_entry(np.inf), "NaN or infinity"),
    (with_entry(9), "not symmetric"),
    (drop_rank, "singular .* ridge"),
    (lambda matrix: matrix.fill(0), "singular"),
    (lambda matrix: np.negative(matrix, out=matrix), "not positive definite"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("batch", "size"), [((2, 20), 5), ((2, 2), 50)])
@pytest.mark.parametrize(("spoil", "complaint"), FAULTS)
def test_an_unfit_matrix_is_named(spd, spoil, complaint, batch, size, dtype):
    points, good = spd(batch, size, dtype=dtype), spd((), size, dtype=dtype)
    spoil(points[1, 1])
    for function in PAIRWISE:
        with pytest.raises(PasserbyError, match=rf"^(points|first)\[1, 1\] .*{complaint}"):
            function(points, good)
    for function in (*PAIRWISE, exp_map):
        with pytest.raises(PasserbyError, match=rf"^(pole|second) .*{complaint}"):
            function(good, points[1, 1])
    with pytest.raises(PasserbyError, match=rf"^points\[1, 1\] .*{complaint}"):
        karcher_mean(points)
    if complaint in ("NaN or infinity", "not symmetric"):
        with pytest.raises(PasserbyError, match=rf"^tangents\[1, 1\] .*{complaint}"):
            exp_map(points, good)


@pytest.mark.parametrize(("dtype", "ridge"), [(np.float32, 1e-5), (np.float64, 1e-10)])
@given(seeds, st.integers(2, 40))
def test_too_few_samples_are_refused_and_the_remedy_works(dtype, ridge, seed, size):
    samples, identity = np.random.default_rng(seed).normal(size=(size, size - 1)).astype(dtype), np.eye(size)
    covariance = samples @ samples.T
    with pytest.raises(PasserbyError, match="singular"):
        distance(covariance, identity)
    assert np.isfinite(distance((covariance + ridge * covariance.trace() * identity).astype(dtype), identity))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize(
    ("dtype", "length"), [(np.float32, 100), (np.float32, -200), (float, 800), (float, -800), (float, 1e308)]
)
def test_a_tangent_that_leaves_the_floats_is_refused(dtype, length, size):
    identity = np.eye(size, dtype=dtype)
    with pytest.raises(PasserbyError, match=r"tangents\[1\] .* beyond the range"):
        exp_map([identity, identity * length], identity / 2)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: distance(np.ones((3, 4)), np.eye(3)), "square"),
        (lambda: distance([np.eye(2), np.eye(3)], np.eye(3)), "sizes differ"),
        (lambda: distance(np.eye(3) + 0j, np.eye(3)), "real numbers"),
        (lambda: distance(np.diag([1e-20, 1e20]), np.eye(2)), "past 1e24"),
        (lambda: log_map(np.eye(2), np.eye(3)), "one size"),
        (lambda: log_map([np.eye(2)] * 2, [np.eye(2)] * 3), "broadcast"),
        (lambda: karcher_mean(np.eye(2)), "one or more"),
        (lambda: karcher_mean(np.empty((0, 2, 2))), "one or more"),
        (lambda: karcher_mean([np.eye(2)], [1, 2]), "one for each"),
        (lambda: karcher_mean([np.eye(2)], [-1]), "not negative"),
        (lambda: karcher_mean([np.eye(2)], [0]), "not all zero"),
    ],
)
def test_bad_arguments(call, complaint):
    with pytest.raises(PasserbyError, match=complaint):
        call()


@pytest.mark.parametrize(("count", "size"), [(40, 8), (2, 64)])
def test_ill_conditioning_shared_with_the_pole(count, size):
    # Small whole numbers, so that the congruence is exact.
    signals = np.random.default_rng(0).integers(-2, 3, (count, size, 2 * size))
    points, mix = signals @ signals.mT, hadamard(size) * 2.0 ** np.linspace(0, 15, size).round()
    mixed = mix @ points @ mix.T
    assert np.linalg.cond(mixed[0]) > 1e9
    assert_allclose(distance(mixed, mixed[0]), distance(points, points[0]), atol=1e-5)
    expected = mix @ log_map(points, points[0]) @ mix.T
    assert_allclose(log_map(mixed, mixed[0]), expected, atol=1e-6 * expected.max())


def test_many_small_eigenvalues_are_not_taken_for_zero():
    point = (np.ones((128, 128)) + 2**-16 * np.eye(128)).astype(np.float32)
    assert_allclose(distance(point, 2 * point), np.log(2) * np.sqrt(128), rtol=1e-6)


def test_concurrent_callers_leave_blas_threads_as_they_were(spd):
    points = spd(8, 64)
    expected = [distance(point, points[0]) for point in points]
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        assert_allclose(list(pool.map(distance, points, [points[0]] * 8)), expected, atol=1e-12)
        assert threadpool_info() == before
