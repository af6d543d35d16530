"""Seeded tables with each kind of column, for the property tests."""

import numpy as np
import pandas as pd


def generate_table(seed, row_count=600):
    """Returns a frame and the noiseless target, whose standard deviation is about 1."""
    rng = np.random.default_rng(seed)
    normal, skewed = rng.normal(size=(2, row_count))
    level, day = (
        rng.integers(rng.integers(3, 12), size=row_count),
        rng.integers(500, size=row_count),
    )
    amount = rng.uniform(1, 9000, row_count).round(2)
    X = pd.DataFrame(
        {
            "normal": normal * 10.0 ** rng.integers(-4, 5) + rng.choice([0, 1000]),
            "skewed": np.exp(skewed * rng.uniform(0.5, 2)),
            "coded": np.where(rng.random(row_count) < 0.1, -9999, rng.integers(50, size=row_count)),
            "gaps": np.where(rng.random(row_count) < 0.2, np.nan, rng.random(row_count)),
            "level": [f"level {chr(ord('a') + index)}" for index in level],
            "price": [f"${value:,.2f}" for value in amount],
            "day": (pd.Timestamp("2021") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y"),
            "order": [f"ORD{seed}x{index:05}" for index in rng.permutation(row_count)],
        }
    )
    effects = np.sin(2 * normal), skewed, rng.normal(size=12)[level], amount / 3000, day / 200
    y = rng.uniform(0.5, 1, len(effects)) @ np.array(effects)
    return X, (y - y.mean()) / y.std()
