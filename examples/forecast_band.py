"""Forecasts hourly demand for a week, and draws the band that should hold 90% of the hours."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import annc

# Invented demand, with two rush hours on working days. Busy hours vary more than quiet ones.
rng, times = np.random.default_rng(0), pd.date_range("2025-01-06", periods=24 * 7 * 30, freq="h")
hours, is_working_day = times.hour.to_numpy(), times.day_of_week < 5
rush = np.exp(-((hours - 8) ** 2) / 3) + np.exp(-((hours - 17) ** 2) / 5)
usual = 20 + 80 * np.sin(np.pi * hours / 24) ** 2 + 250 * rush * is_working_day
demand = rng.gamma(40, usual / 40)

table, week = pd.DataFrame({"time": times}), 24 * 7
model = annc.MLPRegressor(random_state=0).fit(table[: -4 * week], demand[: -4 * week])
future, actual = table[-4 * week :], demand[-4 * week :]
forecast = model.predict(future)
lower, upper = model.predict_interval(future, coverage=0.9)
covered = np.mean((lower <= actual) & (actual <= upper))
print(f"the band holds {covered:.0%} of the next four weeks' hours")

_, ax = plt.subplots(figsize=(10, 4), layout="constrained")
shown = future.time[:week]
ax.fill_between(shown, lower[:week], upper[:week], alpha=0.3, label="90% interval")
ax.plot(shown, forecast[:week], label="forecast")
ax.plot(shown, actual[:week], "k.", markersize=3, label="actual")
ax.set_ylabel("demand")
ax.legend()
plt.show()
