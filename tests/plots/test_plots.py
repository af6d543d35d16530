import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import annc

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend(ax):
    ax.figure.savefig(io.BytesIO())
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_curves_show_the_result(ax, net, data):
    trainer = annc.Trainer(net, schedule=annc.CosineRate(5))
    result = trainer.fit(*data, epochs=5, validation=data)
    assert result.plot(ax) is ax
    assert ax.get_yscale() == "log"
    assert legend(ax) == ["training", "validation"]
    drawn = [line.get_ydata() for axes in ax.figure.axes for line in axes.lines]
    np.testing.assert_array_equal(
        drawn, [result.loss, result.validation_loss, result.learning_rate]
    )


def test_curves_share_their_axes_and_keep_labels_as_text(ax, net, data):
    labels = ["_first", r"$\nonsense$"]
    for label in labels:
        annc.Trainer(net).fit(*data, epochs=3).plot(ax=ax, label=label)
    assert len(ax.figure.axes) == 2
    assert legend(ax) == labels


def test_neuron_lines_lie_where_the_net_input_is_zero(ax, rng):
    X = rng.uniform(1000, 3000, (50, 2))
    net = annc.Network([2, 3, 1], seed=0).fit_scaling(X)
    assert annc.plot_boundary(net, X, X[:, 0] > 2000, ax=ax) is ax
    assert len(ax.lines) == 3
    for neuron, line in enumerate(ax.lines):
        np.testing.assert_allclose(net.layer_outputs(line.get_xydata())[0][:, neuron], 0, atol=1e-5)


def test_regions_have_the_colours_of_their_points(ax):
    X = pd.DataFrame(CORNERS, columns=["$a_$", "b"])
    y = ["$\\no$", "$\\no$", "_yes", "_yes"]
    annc.plot_boundary(annc.Perceptron(random_state=0).fit(X, y), X, y, ax=ax)
    assert legend(ax)[:2] == y[1:3]
    assert ax.get_xlabel() == "$a_$"
    image = ax.images[0].get_array()
    for dots, column in zip(ax.collections, (0, -1), strict=True):
        np.testing.assert_allclose(image[200, column, :3], dots.get_facecolor()[0, :3])


def test_three_inputs_make_a_plane(rng):
    X = rng.standard_normal((30, 3))
    y = X.sum(axis=1) > 0
    ax = Figure().add_subplot(projection="3d")
    annc.plot_boundary(annc.Perceptron(random_state=0).fit(X, y), X, y, ax=ax)
    assert legend(ax) == ["False", "True"]
    assert len(ax.collections) == 3


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (annc.Network([3, 1]), np.eye(3), [0, 1, 1], "2 columns"),
        (annc.Network([2, 1]), CORNERS, [0, 1], "each of 4 rows"),
        (annc.Network([2, 1]), CORNERS, [0, 1, 2, 3], "2 values"),
        (annc.Perceptron(), CORNERS, [0, 1, 1, 1], "not fitted"),
    ],
)
def test_bad_input_draws_nothing(ax, model, X, y, message):
    with pytest.raises(ValueError, match=message):
        annc.plot_boundary(model, X, y, ax=ax)
    assert not ax.has_data()


def test_a_populations_curve_is_its_members_median():
    X = np.random.default_rng(0).normal(size=(30, 2))
    result = annc.Trainer(annc.Population(9, [2, 3, 1], seed=0), seed=0).fit(X, X[:, 0], epochs=5)
    ax = result.plot()
    assert np.array_equal(ax.lines[0].get_ydata(), np.median(result.loss, axis=1))
    assert len(ax.collections) == 1
