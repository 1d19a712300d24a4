"""The posterior by one least-squares fit per model, sharing no code with bmavs."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import optimize, stats
from scipy.special import softmax


class BruteForce:
    """Every pair of a model and a g, with its weight and its t posterior (intercept last).

    ``g`` is a number, "EBL", or a function from a model's size to values of g and their weights.
    """

    def __init__(self, data, g, log_prior=lambda model: 0.0):
        y, x = data.iloc[:, 0].to_numpy(float), data.iloc[:, 1:].to_numpy(float)
        n, count = x.shape
        centred, total = x - x.mean(axis=0), ((y - y.mean()) ** 2).sum()
        self.df, self.models = n - 1, []
        scores, means, covariances, sigma2s = [], [], [], []
        last = np.eye(count + 1)[-1]
        for k in range(min(count, n - 3) + 1):
            for model in combinations(range(count), k):
                columns = list(model)
                if k and np.linalg.matrix_rank(centred[:, columns], rtol=1e-9) < k:
                    continue
                pseudo = np.linalg.pinv(centred[:, columns])
                slopes = pseudo @ (y - y.mean())
                u = ((y - y.mean() - centred[:, columns] @ slopes) ** 2).sum() / total
                local = max((1 - u) / k / (u / (n - 1 - k)) - 1, 0) if k else 0
                gs, masses = g(k) if callable(g) else ([local if g == "EBL" else g], [1])
                gs = np.array(gs, dtype=float)
                s = gs / (1 + gs)
                sigma2 = total * (1 / (1 + gs) + s * u) / (n - 3)
                to_all = np.vstack([np.eye(count), -x.mean(axis=0)])[:, columns]
                root = to_all @ pseudo
                unit = s[:, None, None] * (root @ root.T) + np.outer(last, last) / n
                log_bf = (n - 1 - k) / 2 * np.log1p(gs) - (n - 1) / 2 * np.log1p(gs * u)
                self.models += [model] * len(gs)
                scores.append(log_bf + np.log(masses) + log_prior(model))
                means.append(np.outer(s, to_all @ slopes) + y.mean() * last)
                covariances.append(sigma2[:, None, None] * unit)
                sigma2s.append(sigma2)
        self.log_evidence = np.logaddexp.reduce(np.concatenate(scores))
        self.weights = softmax(np.concatenate(scores))
        self.means, self.covariances, self.sigma2 = map(
            np.concatenate, (means, covariances, sigma2s)
        )
        self.mean = self.weights @ self.means

    def covariance(self):
        deviations = self.means - self.mean
        between = deviations.T @ (self.weights[:, None] * deviations)
        return between + np.tensordot(self.weights, self.covariances, 1)

    def table(self):
        count = len(self.mean) - 1
        pips = [self.weights @ [j in model for model in self.models] for j in range(count)]
        sd = np.sqrt(np.diagonal(self.covariance()))
        return pd.DataFrame({"PIP": [*pips, 1], "Post Mean": self.mean, "Post SD": sd})

    def cdf(self, at, loadings, new_response=False):
        """Of loadings @ (slopes, intercept), plus an error if it is a new response."""
        variances = self.covariances @ loadings @ loadings + new_response * self.sigma2
        scales = np.sqrt(np.maximum(variances, 0) * (self.df - 2) / self.df)
        gaps = at - self.means @ loadings
        smooth = stats.t.cdf(gaps / np.where(scales > 0, scales, 1), self.df)
        return self.weights @ np.where(scales > 0, smooth, gaps >= 0)

    def quantile(self, probability, loadings, new_response=False):
        def miss(at):
            return self.cdf(at, loadings, new_response) - probability

        return optimize.brentq(miss, -1e4, 1e4, xtol=1e-13, maxiter=500)


def brute_force(data, g, log_prior=lambda model: 0.0):
    """The table, intercept last, and each model's weight."""
    posterior = BruteForce(data, g, log_prior)
    return posterior.table(), dict(zip(posterior.models, posterior.weights, strict=True))


def legendre(density, lower=0.0, upper=np.inf):
    """A rule for a density of g: Gauss-Legendre in (1 + g)^(-1/2), unlike the one in bmavs."""
    nodes, weights = np.polynomial.legendre.leggauss(300)
    low, high = (1 + upper) ** -0.5, (1 + lower) ** -0.5
    root = low + (high - low) * (nodes + 1) / 2
    g = root**-2 - 1
    masses = np.maximum(weights * density(g) * root**-3, 1e-300)
    return g, masses / masses.sum()


def assert_matches(fit, table, rtol=1e-8):
    found = fit.coef(order_by_pip=False, include_constant=True)
    for column, wanted in table.items():
        np.testing.assert_allclose(found[column], wanted, rtol, 1e-12 * wanted.abs().max())
