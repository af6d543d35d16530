"""How a fitted estimator shows itself: its plots, and its view in a notebook."""

from typing import TYPE_CHECKING

import numpy as np

from .._plots.bars import draw_bars
from .._plots.curves import plot_curves
from .._utils.notebook import view
from .._utils.text import Table
from .model import TabularModel
from .result import FitResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_learning_curve(fitted: FitResult, ax: Axes | None, label: str | None) -> Axes:
    if not fitted.losses:
        raise ValueError("this model has no learning curve, as it was not trained in annc")
    losses, validation_losses = np.array(fitted.losses), np.array(fitted.validation_losses)
    return plot_curves(losses, validation_losses, None, ax, label)


def draw_importances(model: TabularModel, max_columns: int, ax: Axes | None) -> Axes:
    shares, names = model.feature_importances, model.encoder.names
    shown = np.argsort(-shares, kind="stable")[:max_columns]
    labels = [names[place] if names else f"column {place}" for place in shown]
    return draw_bars(labels, shares[shown], "permutation importance, as a share", ax)


def fitted_view(title: str, facts: dict[str, object], fitted: FitResult) -> str:
    learned, shares = fitted.get_attributes(), fitted.model.feature_importances
    sizes = "-".join(map(str, learned["networks_"][0].sizes))
    facts = facts | {"networks": f"{len(learned['networks_'])} of {sizes}"}
    if bounds := learned.get("target_range_"):
        facts["target range"] = bounds
    header, rows, cells = learned["columns_"]._table()
    table = Table([*header, "importance"], rows, lambda i: [*cells(i), f"{shares[i]:.1%}"])
    curves = {"loss": fitted.losses, "validation loss": fitted.validation_losses}
    return view(title, facts, table, {name: np.array(each) for name, each in curves.items()})
