"""Models how often car insurance policies claim, when they were in force for different times."""

import numpy as np
import pandas as pd
from sklearn.metrics import d2_tweedie_score

import annc

# Invented policies. Young drivers claim more, above all in powerful cars, and regions differ.
rng, rows = np.random.default_rng(0), 40_000
ages, powers, regions = (
    rng.integers(18, 85, rows),
    rng.uniform(4, 15, rows),
    rng.integers(20, size=rows),
)
policies = pd.DataFrame({"age": ages, "power": powers, "region": [f"R{each}" for each in regions]})
true_rates = (
    0.08 * rng.lognormal(0, 0.3, 20)[regions] * (1 + 0.5 * powers * np.exp((18 - ages) / 8))
)
years = rng.uniform(0.05, 1, rows)
claims = rng.poisson(true_rates * years)

# The target is claims a year, and each policy's exposure is its weight.
old, new = slice(30_000), slice(30_000, None)
model = annc.MLPRegressor(loss="poisson", random_state=0)
model.fit(policies[old], claims[old] / years[old], sample_weight=years[old])

rates = model.predict(policies[new])
explained, best = (
    d2_tweedie_score(claims[new] / years[new], each, sample_weight=years[new], power=1)
    for each in (rates, true_rates[new])
)
print(f"claims on new policies: {rates @ years[new]:.0f} expected, {claims[new].sum()} made")
print(f"deviance explained: {explained:.1%}, where the true rates explain {best:.1%}")
print(pd.Series(model.feature_importances_, policies.columns).round(2).to_string())
