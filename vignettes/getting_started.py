# %% [markdown]
# # Getting started with bmavs
#
# Bayesian model averaging fits the regression on every subset of the regressors, and weights each
# by its posterior probability. This script runs from top to bottom, or cell by cell in an editor
# that reads the percent format.

# %%
import matplotlib.pyplot as plt

import bmavs

# %% [markdown]
# ## Six regressors: the attitude data
#
# Clerks in 30 departments rated their supervisors overall and on six points. The response is the
# first column. There are only 64 models, so `bms` fits them all.

# %%
attitude = bmavs.datasets.attitude()
fit = bmavs.bms(attitude, mprior="uniform", g="UIP")
print(fit)

# %% [markdown]
# `PIP` is the posterior probability that a regressor is in the model. `Post Mean` averages its
# slope over all models, counting 0 where it is left out. How complaints are handled matters
# almost surely, the chance to learn perhaps, and the rest probably not.
#
# The map shows the models behind those numbers: each is a column, as wide as it is probable. The
# best one holds `complaints` alone, and has 29% of the posterior.

# %%
print(fit.topmodels().iloc[:, :3].round(3))
fit.image()

# %% [markdown]
# ### Intervals
#
# A slope's posterior is a point mass at zero plus a curve, so an interval often ends at exactly 0.
# The forest plot standardises the slopes, so that they share a scale.

# %%
print(fit.conf_int(0.95).round(2))
fit.plot_coef()

# %% [markdown]
# The area under each curve is the PIP.

# %%
fit.density().plot()

# %% [markdown]
# ### How much does the prior matter?
#
# A uniform prior on models is not uniform on their size: it favours three regressors out of six.
# The default, `mprior="random"`, is. Fit under several priors, and compare.

# %%
fit.plot_modelsize()
bmavs.plot_comp(
    {
        "Uniform": fit,
        "Random": bmavs.bms(attitude),
        "Fixed, mean size 2": bmavs.bms(attitude, mprior="fixed", mprior_size=2),
    }
)

# %% [markdown]
# ## 41 regressors: the growth data
#
# Fernandez, Ley and Steel (2001) explain growth in 72 countries. With 2^41 models, `bms` samples,
# until each PIP has a Monte Carlo standard error of at most 0.005.

# %%
growth = bmavs.datasets.fls()
fls = bmavs.bms(growth, g="BRIC", mprior="uniform", nmodel=2000, seed=1)
print(fls.coef().head(10).round(3))
print(fls.diagnostics().head().round(4))

# %% [markdown]
# The lower panel checks the sampler: how often it visited the best models should match their
# exact probabilities. The error bars on the PIPs show what sampling error is left.

# %%
fls.plot()
fls.plot_pip(top=20)

# %% [markdown]
# No model has even 1% of the posterior, and the best 2,000 hold under half of it, as the map says.
# The tables use all the draws, and not only these models.

# %%
fls.image()

# %% [markdown]
# Every plot takes `ax=` and returns its axes, so it can go in a figure of your own.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
fls.plot_coef(top=12, condi_coef=True, ax=left)
fls.density("Muslim").plot("lesbz", ax=right)

# %% [markdown]
# ### Letting the data choose g
#
# Slopes shrink by the factor g / (1 + g). A hyper-g prior estimates it. Here it settles on more
# shrinkage than BRIC imposes, and so admits more regressors.

# %%
hyper = bmavs.bms(growth, g="hyper=UIP", mprior="uniform", seed=1)
hyper.gdensity().plot()
bmavs.plot_comp(BRIC=fls, hyper=hyper, top=20)

# %% [markdown]
# ### Predictions
#
# Hold out the last two countries, Zambia and Zimbabwe, and forecast them. The intervals include
# the doubt about which model is right. A lower log predictive score is better.

# %%
known, new = growth[:70], growth[70:]
trained = bmavs.bms(known, g="UIP", mprior="uniform", seed=1)
print(trained.predict(new, interval=0.9).round(4))

forecast = trained.pred_density(new)
print(f"Log predictive score: {forecast.lps():.2f}")
forecast.plot(realized_y=new["y"])

# %%
plt.show()
