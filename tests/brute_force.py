"""The posterior by one least-squares fit per model, sharing no code with bmavs."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import softmax


def brute_force(data, g, log_prior=lambda model: 0.0):
    """For a number g, or "EBL". Returns the table, intercept last, and each model's weight."""
    y, x = data.iloc[:, 0].to_numpy(float), data.iloc[:, 1:].to_numpy(float)
    n, count = x.shape
    centred, total = x - x.mean(axis=0), ((y - y.mean()) ** 2).sum()
    models, scores, means, variances = [], [], [], []
    for k in range(min(count, n - 3) + 1):
        for model in combinations(range(count), k):
            columns = list(model)
            if k and np.linalg.matrix_rank(centred[:, columns], rtol=1e-9) < k:
                continue
            pseudo = np.linalg.pinv(centred[:, columns])
            slopes = pseudo @ (y - y.mean())
            u = ((y - y.mean() - centred[:, columns] @ slopes) ** 2).sum() / total
            own_g = g if g != "EBL" else max((1 - u) / k / (u / (n - 1 - k)) - 1, 0) if k else 0
            s = own_g / (1 + own_g)
            sigma2 = total * (1 / (1 + own_g) + s * u) / (n - 3)
            to_all = np.vstack([np.eye(count), -x.mean(axis=0)])[:, columns]
            mean = to_all @ (s * slopes)
            variance = s * sigma2 * ((to_all @ pseudo) ** 2).sum(axis=1)
            mean[-1] += y.mean()
            variance[-1] += sigma2 / n
            log_bf = (n - 1 - k) / 2 * np.log1p(own_g) - (n - 1) / 2 * np.log1p(own_g * u)
            models.append(model)
            scores.append(log_bf + log_prior(model))
            means.append(mean)
            variances.append(variance)
    weights, means = softmax(scores), np.array(means)
    mean = weights @ means
    table = {
        "PIP": [*(weights @ [j in model for model in models] for j in range(count)), 1],
        "Post Mean": mean,
        "Post SD": np.sqrt(weights @ (np.array(variances) + (means - mean) ** 2)),
    }
    return pd.DataFrame(table), dict(zip(models, weights, strict=True))


def assert_matches(fit, table, rtol=1e-8):
    found = fit.coef(order_by_pip=False, include_constant=True)
    for column, wanted in table.items():
        np.testing.assert_allclose(found[column], wanted, rtol, 1e-12 * wanted.abs().max())
