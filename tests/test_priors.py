"""The priors that R BMS lacks, against quadrature and brute force."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import bmavs
from bmavs import priors
from bmavs.errors import InputError
from tests.brute_force import BruteForce, assert_matches, legendre
from tests.cases import simulate

ROWS = 30
DENSITIES = {
    "robust": ("robust", lambda k: legendre(lambda g: (1 + g) ** -1.5, (1 + ROWS) / (1 + k) - 1)),
    "Zellner-Siow": ("ZS", lambda k: legendre(stats.invgamma(0.5, scale=ROWS / 2).pdf)),
    "hyper-g/n": (priors.HyperGOverN(4), lambda k: legendre(lambda g: (1 + g / ROWS) ** -2)),
    "own": (
        priors.GDensity(stats.lognorm(0.1, scale=20).logpdf),
        lambda k: legendre(stats.lognorm(0.1, scale=20).pdf),
    ),
    "own, bounded": (
        priors.GDensity(lambda g: -np.log(g), lower=2, upper=500),
        lambda k: legendre(lambda g: 1 / g, 2, 500),
    ),
    "own, flat": (priors.GDensity(lambda g: 0, upper=10), lambda k: legendre(lambda g: 1, 0, 10)),
}


@pytest.mark.parametrize("name", DENSITIES)
def test_densities_for_g(name):
    g, rule = DENSITIES[name]
    data = simulate(ROWS, 4, signal=(0.7, -0.3))
    fit, exact = bmavs.bms(data, g=g, mprior="uniform"), BruteForce(data, rule)
    assert_matches(fit, exact.table())
    assert fit.conf_int().loc["x1", "upper"] == pytest.approx(exact.quantile(0.975, np.eye(5)[0]))


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (priors.GDensity(lambda g: -np.log(g)), "improper"),
        (priors.GDensity(lambda g: np.where(g < 10, 0, -np.inf)), "jump.*lower= and upper="),
        (priors.GDensity(lambda g: np.log(g - 5)), "must return a number"),
        (priors.GDensity(lambda g: 0, lower=5, upper=2), "upper must be a number above 5"),
        (priors.HyperGOverN(2), "2 < a <= 4"),
        (priors.InformationCriterion("dic"), "'bic', 'aic'"),
    ],
)
def test_impossible_priors_for_g(attitude, prior, message):
    with pytest.raises(InputError, match=message):
        bmavs.bms(attitude, g=prior)


@pytest.mark.parametrize("sizes", [stats.poisson(1.5).pmf(range(8)), [1, 2, 3, 0, 0, 0, 0, 0]])
def test_own_distribution_of_sizes(sizes):
    data = simulate(ROWS, 7)

    def log_prior(model):
        return (
            math.log(sizes[len(model)] / math.comb(7, len(model))) if sizes[len(model)] else -np.inf
        )

    fit = bmavs.bms(data, mprior=priors.SizeDistribution(sizes))
    assert_matches(fit, BruteForce(data, ROWS, log_prior).table())
    np.testing.assert_allclose(fit.model_size()["Prior"], sizes / np.sum(sizes))
    with pytest.raises(InputError, match="only the last ones may be 0"):
        bmavs.bms(data, mprior=priors.SizeDistribution([1, 0, 1, 1, 1, 1, 1, 1]))


@pytest.mark.parametrize("mcmc", ["enumerate", "scan"])
def test_global_empirical_bayes_maximises_the_evidence(mcmc):
    data = simulate(200, 6, signal=(0.3, 0.1))
    best = optimize.minimize_scalar(lambda t: -BruteForce(data, np.exp(t)).log_evidence, (1, 3))
    fit = bmavs.bms(data, g="EB-global", mprior="uniform", mcmc=mcmc, seed=1)
    g = 1 / (1 - fit.as_zlm().shrinkage["mean"]) - 1
    assert g == pytest.approx(np.exp(best.x), rel=1e-5 if mcmc == "enumerate" else 0.03)


def test_global_empirical_bayes_on_pure_noise():
    data = simulate(50, 3)
    data["y"] = sm.OLS(data["y"], sm.add_constant(data.iloc[:, 1:])).fit().resid
    fit = bmavs.bms(data, g="EB-global", mprior="uniform")
    np.testing.assert_allclose(fit.coef()[["PIP", "Post SD"]], [[0.5, 0]] * 3, atol=1e-9)
    assert fit.conf_int().eq(0).all(axis=None)


def test_criteria_give_least_squares_within_a_model(attitude):
    ols = sm.OLS(attitude["rating"], sm.add_constant(attitude.iloc[:, 1:])).fit()
    model = bmavs.zlm(attitude, g="bic-approx")
    np.testing.assert_allclose(model.coef(), ols.params)
    np.testing.assert_allclose(model.vcov(), ols.cov_params())


def test_occams_window_must_lie_within_the_stored_models(attitude):
    with pytest.raises(InputError, match="larger nmodel"):
        bmavs.bms(attitude, nmodel=3).occam_window()
    window = bmavs.bms(attitude).occam_window(5)
    assert window.pmp().iloc[:, 0].sum() == pytest.approx(1)
    assert window.pmpmodel(["complaints", "critical"]) == 0
    assert "Occam's window (5)" in repr(window)


def test_own_functions_may_take_single_numbers(attitude):
    def pip(log, size):
        g, mprior = priors.GDensity(lambda g: log(g) - g), priors.SizeDistribution(size)
        return bmavs.bms(attitude, g=g, mprior=mprior).pip

    np.testing.assert_allclose(
        pip(math.log, lambda k: 1 if k < 3 else 0), pip(np.log, [1] * 3 + [0] * 4)
    )
