import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.signal import fftconvolve
from scipy.stats import binomtest

import hdgp_core as hd
from hdgp_core.lesson import chances
from hdgp_core.vanishing.bounds import SLIDE_PROBABILITIES, THRESHOLDS, Vanishing
from hdgp_core.vanishing.exact import distance_tail


@pytest.mark.parametrize(
    ("kernel", "options", "expected"),
    [
        ("se", {"convention": "xu"}, [172, 205, 219, 250, 264, 294]),
        ("matern", {"convention": "xu"}, [980, 1040, 1064, 1116, 1137, 1185]),
        ("se", {}, [262, 299, 314, 349, 363, 396]),
        ("se", {"convention": "xu", "exact": True}, [83, 90, 93, 99, 101, 107]),
        ("matern", {"exact": True}, [779, 802, 810, 828, 835, 849]),
    ],
)
def test_the_published_table_and_its_exact_twin(kernel, options, expected):
    assert [
        hd.vanishing_dimension(kernel, 0.5, p, **options) for p in SLIDE_PROBABILITIES
    ] == expected


def test_the_published_constants():
    se = Vanishing("se", convention="xu")
    assert (se.tau, Vanishing("matern").tau) == pytest.approx((6.58168, 21.97991), abs=1e-5)
    assert se.critical_dimension(math.log(2)) == pytest.approx(124.87, abs=0.01)
    assert se.critical_factor == pytest.approx(0.06203, abs=1e-5)
    assert math.exp(se.log_upper_bound(0.1, 100)) == pytest.approx(1.35294e-6, rel=1e-5)


@pytest.mark.parametrize("kernel", ["se", "matern"])
@pytest.mark.parametrize("xi", THRESHOLDS.values())
def test_the_propositions_hold_and_the_lemmas_bound_the_exact_law(kernel, xi):
    event = Vanishing(kernel, xi)
    assert event.log_term(event.tau) < math.log(xi)
    factor = 1.3 * event.critical_factor
    for d in (1, 3, 20, 150, 1200):
        assert event.lower_bound(0.5, d) <= event.exact_probability(0.5, d)
        assert event.exact_probability(factor * math.sqrt(d), d) <= math.exp(
            event.log_upper_bound(factor, d)
        )
    d = event.certain_dimension(0.5, 0.9)
    assert event.lower_bound(0.5, d - 1) < 0.9 <= event.lower_bound(0.5, d)


@pytest.mark.parametrize("square", [0.05, 0.4, 1.0, 1.6])
def test_the_exact_law_in_two_dimensions_matches_quadrature(square):
    def integrand(u):
        return 2 * (1 - u) * (1 - math.sqrt(min(max(square - u**2, 0), 1))) ** 2

    assert distance_tail(square, 2) == pytest.approx(quad(integrand, 0, 1, limit=200)[0], rel=1e-3)


@pytest.mark.parametrize("square", [3.0, 5.5, 12.0])
def test_the_exact_law_matches_convolution_into_the_tail(square):
    edges = np.clip((np.arange(4002) - 0.5) / 4000, 0, 1)
    law = np.diff(2 * np.sqrt(edges) - edges)
    for _ in range(5):
        law = fftconvolve(law, law)
    expected = law[round(square * 4000) :].sum()
    assert distance_tail(square, 32) == pytest.approx(expected, rel=3e-3)


@pytest.mark.parametrize(("points", "tolerance"), [(2, 0.015), (20, 0.13)])
def test_simulation_agrees_with_the_exact_law(points, tolerance):
    law = chances.constant_start_chances(Vanishing("se", convention="xu"), 0.5, points, 400)
    assert law.simulated.min() < 0.01 and law.simulated.max() == 1
    np.testing.assert_allclose(law.simulated, law.exact, atol=tolerance)
    assert (law.lemma <= law.high).all()


def test_the_interval_is_wilsons():
    expected = binomtest(7, 50).proportion_ci(method="wilson")
    assert chances.wilson_interval(np.array(7), 50) == pytest.approx(tuple(expected), rel=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rq"},
        {"lengthscale": 0},
        {"lengthscale": math.nan},
        {"probability": 1},
        {"xi": 2},
        {"convention": "x"},
    ],
)
def test_refusals(options):
    with pytest.raises(hd.InputError):
        hd.vanishing_dimension(**{"kernel": "se", **options})
