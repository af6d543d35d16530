"""HTML views and the estimators' plots show what the objects hold, and keep text as text."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import annc

NASTY = '<script>alert("$x^$")</script> & _co'
X, Y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]


@pytest.fixture(scope="module")
def model():
    noise, signal = np.random.default_rng(0).normal(size=(2, 200))
    table, labels = {"noise": noise, NASTY: signal}, np.where(signal > 0, "<b>", "plain")
    return annc.MLPClassifier(effort="fast", random_state=0).fit(table, labels)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def texts(shown):
    """Parsing fails unless the tags balance."""
    root = ElementTree.fromstring(shown._repr_html_().replace("<br>", "<br/>"))
    assert "mathjax_ignore" in root.get("class")
    assert root.find(".//script") is None
    return list(root.itertext())


def test_an_estimator_shows_its_columns_classes_and_curve(model):
    assert {NASTY, "<b>, plain", f"{model.feature_importances_[1]:.1%}"} <= set(texts(model))
    assert model._repr_html_().count("<polyline") == 2
    assert NASTY in texts(model.columns_)
    unfitted = annc.MLPRegressor(column_types={NASTY: "ignore"})
    assert texts(unfitted) == [repr(unfitted), "fitted", "no"]


def trainer(count=None):
    net = annc.Population(count, [2, 3, 1]) if count else annc.Network([2, 3, 1], init=0)
    return annc.Trainer(net, annc.SGD(0.25))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: annc.Network([50, 40, 1], hidden="gelu"), {"gelu", "2,040"}),
        (lambda: annc.Population(1200, [2, 1]), {"1,200", "linear"}),
        (lambda: trainer().fit(X, Y, epochs=7), {"7", "last loss"}),
        (lambda: trainer().fit(X, Y, epochs=1), {"1", "epochs"}),
        (lambda: trainer(500).fit(X, Y, epochs=7), {"499", "..."}),
        (lambda: trainer().trace(X[3], 1), {"-0.2500", "delta"}),
        (lambda: annc.Perceptron(random_state=0).fit(X, Y), {"converged", "True", "0, 1"}),
        (lambda: annc.Perceptron(random_state=0).fit(X, Y, trace=True).trace_, {"1 1", "error"}),
        (lambda: annc.DenseMemory(X, values=[NASTY] * 4).recall(X[1]), {NASTY, "stable"}),
        (lambda: annc.Hopfield([[1, 1, 1]]).recall([[1, 1, -1]] * 2), {"1", "stable"}),
        (lambda: annc.Hopfield([[1, 1, 1]]).recall([1, 1, -1], trace=True).trace, {"1 1 -1"}),
        (lambda: annc.MLPRegressor(max_iter=1).partial_fit(X, Y), {"number", "networks"}),
        (
            lambda: annc.MLPClassifier(max_iter=1).fit(X, [["a", "x"], ["b", "y"]] * 2),
            {"a, b, x, y"},
        ),
    ],
)
def test_a_view_has_the_objects_facts(make, expected):
    assert expected <= set(texts(make()))


def test_the_most_important_column_is_at_the_top(model, ax):
    model.plot_importances(ax).figure.savefig(io.BytesIO())
    assert [each.get_text() for each in ax.get_yticklabels()] == [NASTY, "noise"]
    assert [bar.get_width() for bar in ax.patches] == model.feature_importances_[::-1].tolist()
    assert ax.yaxis_inverted()


def test_the_learning_curve_survives_a_stream_after_a_fit(data, ax):
    model = annc.MLPRegressor(effort="fast", max_iter=5).fit(*data).partial_fit(*data)
    training, validation = model.plot_learning_curve(ax).lines
    assert training.get_ydata().tolist() == model.loss_curve_
    assert validation.get_ydata().tolist() == model.validation_loss_curve_


def test_predictions_are_drawn_with_their_errors(ax):
    annc.plot_predictions([0, 2], [[1], [3]], ax=ax, label=NASTY)
    annc.plot_predictions([5], [7], ax=ax).figure.savefig(io.BytesIO())
    legend = [each.get_text() for each in ax.get_legend().get_texts()]
    assert legend == [f"{NASTY}: RMSE 1, R² 0.000", "RMSE 2"]
    assert ax.lines[1].get_xydata().tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("y", "predicted", "message"),
    [([1], [1, 2], "y has 1"), ([[1, 2]], [[1, 2]], "one number"), ([1], [np.nan], "NaN")],
)
def test_bad_predictions_are_refused(y, predicted, message):
    with pytest.raises(ValueError, match=message):
        annc.plot_predictions(y, predicted)
