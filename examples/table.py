"""Fits a classifier to a table as it comes, with words, dates, gaps and numbers written as text."""

import numpy as np
import pandas as pd

import annc

# Invented customers. Those who are new, pay much and have a monthly plan tend to leave.
rng, rows = np.random.default_rng(0), 4000
days, bills = rng.integers(2000, size=rows), rng.lognormal(4, 0.5, rows)
plans = rng.choice(["monthly", "Monthly ", "yearly", "two years"], rows)
risk = 3 * np.isin(plans, ["monthly", "Monthly "]) + 3 * np.log(bills / 55) - days / 300
left = np.where(risk + rng.logistic(size=rows) > 0, "left", "stayed")
customers = pd.DataFrame(
    {
        "id": [f"C-{number}" for number in range(rows)],
        "joined": pd.Timestamp("2025-01-01") - pd.to_timedelta(days, unit="D"),
        "plan": plans,
        "bill": np.where(rng.random(rows) < 0.02, "?", [f"${bill:.2f}" for bill in bills]),
        "age": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(18, 90, rows)),
    }
)
print(customers.head(), end="\n\n")

model = annc.MLPClassifier(random_state=0).fit(customers[:3000], left[:3000])
accuracy = model.score(customers[3000:], left[3000:])
print(f"accuracy on new customers: {accuracy:.1%}")

record = {"id": "C-new", "joined": "2024-11-05", "plan": "MONTHLY", "bill": 80, "age": None}
print(f"chance that this one leaves: {model.predict_proba(record)[0, 0]:.0%}")
