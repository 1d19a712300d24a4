"""The export to ArviZ, used as ArviZ's own functions use it."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import bmavs
from bmavs.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:::arviz.*", "ignore::RuntimeWarning")


@pytest.mark.parametrize(("mcmc", "chains"), [("enumerate", 4), ("scan", 8)])
def test_arviz_summarises_and_plots_the_draws(attitude, mcmc, chains):
    fit = bmavs.bms(attitude, g="hyper", mcmc=mcmc, seed=1)
    export = fit.to_arviz(draws=500, seed=1)
    posterior = export["posterior"]
    assert set(posterior.data_vars) == {"intercept", "beta", "sigma", "included", "size"}
    assert posterior["beta"].shape == (chains, 500, 6)
    assert list(posterior["regressor"].values) == list(attitude.columns[1:])
    assert ((posterior["beta"] != 0) == posterior["included"]).all()

    summary = az.summary(export, round_to="none").astype(float)
    for variable, column in ("beta", "Post Mean"), ("included", "PIP"):
        row = summary.loc[f"{variable}[learning]"]
        assert abs(row["mean"] - fit.coef().loc["learning", column]) < 4 * row["mcse_mean"]
    plt.switch_backend("Agg")
    assert az.plot_trace(export) is not None
    plt.close("all")


def test_loo_matches_leaving_rows_out(attitude):
    export = bmavs.bms(attitude, g=30).to_arviz(
        log_likelihood=True, posterior_predictive=True, seed=1
    )
    first = export["posterior"].isel(chain=0, draw=0)
    fitted = first["intercept"].item() + attitude.iloc[:, 1:] @ first["beta"].values
    wanted = stats.norm.logpdf(attitude["rating"], fitted, first["sigma"].item())
    np.testing.assert_allclose(export["log_likelihood"]["y"][0, 0], wanted)

    loo = az.loo(export)
    refits = [
        -bmavs.bms(attitude.drop(row), g=30).lps(newdata=attitude.loc[[row]]) for row in range(30)
    ]
    assert (loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo) == pytest.approx(sum(refits), abs=1)

    spread = bmavs.bms(attitude, g=30).pred_density().std_err
    np.testing.assert_allclose(
        export["posterior_predictive"]["y"].std(["chain", "draw"]), spread, 0.06
    )


def test_a_sampled_fit_cannot_give_more_draws_than_it_kept(attitude):
    with pytest.raises(InputError, match="thinned draws"):
        bmavs.bms(attitude, mcmc="scan", seed=1).to_arviz(draws=10**5)
