"""Single models, subsets of the stored models, and pooled fits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import bmavs
from bmavs.errors import ConvergenceWarning, DataWarning, InputError
from tests.cases import simulate


@given(st.lists(st.integers(0, 1), min_size=1, max_size=150))
def test_hex_codes_go_both_ways(bits):
    code = bmavs.bin2hex(bits)
    assert len(code) == -(-len(bits) // 4)
    assert int(code, 16) == int("".join(map(str, bits)), 2)
    assert bmavs.hex2bin(code, len(bits)).tolist() == bits
    assert bmavs.hex2bin(code).tolist() == [0] * (-len(bits) % 4) + bits


def test_every_way_to_name_a_model():
    data = simulate(30, 4).rename(columns={"x4": "a"})
    fit = bmavs.bms(data, mprior="uniform")
    rank = list(fit.pmp().index).index("01") + 1
    spellings = [
        {"a": 1, "x1": 0},
        "a",
        ["a"],
        "01",
        "1",
        [0, 0, 0, 1],
        rank,
        fit.topmodels()["01"][:4][::-1],
    ]
    for model in spellings:
        assert fit.pmpmodel(model) == pytest.approx(fit.pmp().loc["01"].iloc[0])
        assert list(fit.as_zlm(model).coef().index) == ["(Intercept)", "a"]
    assert fit.pmpmodel() == pytest.approx(fit.pmp().loc["00"].iloc[0])
    for model, message in ("1f", "more bits"), ([1, 3], "not positions"), (0, "from 1 to 16"):
        with pytest.raises(InputError, match=message):
            fit.pmpmodel(model)


def test_models_that_the_prior_rules_out_have_no_probability():
    fit = bmavs.bms(simulate(6, 8), fixed_reg="x1")
    assert fit.pmpmodel("x2") == fit.pmpmodel([1] * 8) == 0
    with pytest.raises(InputError, match="more than n - 3"):
        fit.as_zlm([1] * 8)


def test_probabilities_of_models_that_a_sampler_did_not_store(attitude):
    exact, fit = bmavs.bms(attitude), bmavs.bms(attitude, mcmc="scan", nmodel=3, seed=1)
    model = ["complaints", "critical"]
    assert fit.pmpmodel(model) == pytest.approx(exact.pmpmodel(model), rel=0.03)
    assert fit.pmpmodel(model, exact=False) == pytest.approx(exact.pmpmodel(model), abs=0.015)
    assert fit.pmpmodel(2, exact=False) == fit.pmp()["PMP (MCMC)"].iloc[1]


def test_a_slice_keeps_the_totals(attitude):
    fit = bmavs.bms(attitude)
    pd.testing.assert_frame_equal(fit[:10].pmp(), fit.pmp()[:10])
    pd.testing.assert_frame_equal(fit.keep([2, 5]).pmp(), fit.pmp().iloc[[1, 4]])
    pd.testing.assert_frame_equal(fit[:10].conf_int(), fit.conf_int())
    assert fit[:2].pmpmodel() == fit.pmpmodel()
    with pytest.raises(InputError, match="slice"):
        fit[1]


@pytest.mark.parametrize("g", ["BRIC", "EBL", "robust"])
def test_the_null_model_on_its_own(attitude, g):
    null, y = bmavs.bms(attitude, g=g).as_zlm([]), attitude["rating"]
    ends = sm.OLS(y, np.ones(30)).fit().conf_int().iloc[0]
    np.testing.assert_allclose(null.conf_int(include_constant=True).iloc[0], ends)
    np.testing.assert_allclose(null.predict(attitude, interval=0.9)["mean"], y.mean())
    np.testing.assert_allclose(null.residuals, y - y.mean())
    assert null.sample(3).shape == (3, 3)
    assert "(Intercept)" in repr(null)


def test_a_single_model_shows_itself_and_refuses_dependence(attitude):
    model = bmavs.zlm(attitude.rename(columns={"rating": "<y>"}), g="hyper")
    assert "log marginal likelihood" in repr(model)
    assert "&lt;y&gt;" in model._repr_html_()
    assert model.density("raises").pip == 1
    with pytest.raises(InputError, match="'raises', 'twin' are linearly dependent"):
        bmavs.zlm(attitude.assign(twin=attitude.raises))
    with pytest.raises(InputError, match="at most 5 regressors"):
        bmavs.zlm(attitude[:8])


def test_fullmodel_ssq(attitude):
    ols = sm.OLS(attitude["rating"], sm.add_constant(attitude.iloc[:, 1:])).fit()
    wanted = [ols.rsquared, ols.ssr, ols.ess, ols.centered_tss, ols.fvalue]
    for source in attitude, bmavs.bms(attitude), attitude.assign(twin=attitude.raises):
        np.testing.assert_allclose(bmavs.fullmodel_ssq(source), wanted)
    assert np.isnan(bmavs.fullmodel_ssq(simulate(5, 9))["Fstat"])


def test_combine_weighs_fits_by_their_draws(attitude):
    options = [{"mcmc": "bd", "iter": 100_000, "nmodel": 5}, {"mcmc": "scan", "iter": 300_000}]
    fits = [bmavs.bms(attitude, seed=seed, tol=0.02, **own) for seed, own in enumerate(options)]
    pooled, exact = bmavs.combine(fits), bmavs.bms(attitude)
    np.testing.assert_allclose(pooled.pip, 0.25 * fits[0].pip + 0.75 * fits[1].pip)
    shares = [fit.pmp()["PMP (MCMC)"][:5] for fit in fits]
    np.testing.assert_allclose(pooled.pmp()["PMP (MCMC)"], 0.25 * shares[0] + 0.75 * shares[1])
    assert (abs(pooled.pip - exact.pip) < 4 * pooled.diagnostics()["MCSE"]).all()
    assert pooled.summary()[["Draws", "Chains", "Sampler"]].tolist() == [400_000, 16, "bd + scan"]


def test_pooling_short_runs_can_make_them_converge(fls):
    with pytest.warns(ConvergenceWarning):
        fits = [bmavs.bms(fls, g="BRIC", mprior="uniform", iter=4e5, seed=s) for s in range(6)]
    assert bmavs.combine(*fits).converged


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"g": 31}, "another prior on g"),
        ({"mprior_size": 2}, "another model prior"),
        ({"fixed_reg": "raises"}, "fixed regressors"),
        ({"data": bmavs.datasets.attitude().replace(92, 93)}, "other data"),
        ({"seed": 1}, "share a seed"),
        ({"mcmc": "enumerate"}, "is exact"),
    ],
)
def test_combine_refuses_fits_that_differ(attitude, change, message):
    options = {"data": attitude, "mcmc": "scan", "g": 30}
    with pytest.raises(InputError, match=message):
        bmavs.combine(bmavs.bms(seed=1, **options), bmavs.bms(**options | {"seed": 2} | change))


def test_a_fit_without_its_best_models_cannot_be_pooled_or_windowed(attitude):
    one, other = (bmavs.bms(attitude, mcmc="bd", seed=seed) for seed in (1, 2))
    assert len(bmavs.combine(one[:5], other).pmp()) == 5
    for call in lambda: bmavs.combine(one[1:], other), one.keep([1, 30])[:2].occam_window:
        with pytest.raises(InputError, match="sliced out"):
            call()


def test_models_that_the_sampler_counts_as_rank_deficient_have_no_probability():
    data = simulate(50, 3)
    data["near"] = data["x1"] + 1e-7 * np.random.default_rng(1).normal(size=50)
    with pytest.warns(DataWarning):
        fit = bmavs.bms(data, mcmc="scan", seed=1)
    assert sum(fit.pmpmodel(f"{code:x}") for code in range(16)) == pytest.approx(1, abs=1e-3)
