"""The parts that the docstrings of `MLPClassifier` and `MLPRegressor` share."""

import inspect

_PARAMETERS = """\
hidden_layer_sizes : sequence of int or "auto", default "auto"
    The size of each hidden layer; by default from `effort`.
activation : str, default "silu"
    Any activation of `Network` that has a derivative, or scikit-learn's "logistic" and
    "identity".
effort : {"fast", "normal", "high"}, default "normal"
    Trades time for accuracy, by setting the parameters that are left at "auto".
embedding_size : int or "auto", default "auto"
    The most inputs that one embedding gives, up to 1,024. 0 leaves numbers only scaled.
column_types : dict, optional
    For some columns, by name or position: "number", "category", "date", "duration", "ignore",
    or a format such as "%d/%m/%Y".
n_networks : int or "auto", default "auto"
    How many networks are averaged; by default from `effort`. At most 1,000, with 2**27 weights
    in all.
solver : {"adam", "sgd"}, default "adam"
    The optimiser. "sgd" has Nesterov momentum.
alpha : float, default 0.0
    An L2 penalty on the layers' weights, as in scikit-learn. It also keeps the gates from
    growing past 1.
weight_decay : float or "auto", default "auto"
    Adam's decoupled decay: by default 0.05.
dropout : float, default 0.0
    The share of hidden outputs silenced at random in training.
batch_size : int or "auto", default "auto"
    The rows in each update: by default from 32 to 256, by the size of the table.
learning_rate_init : float or "auto", default "auto"
    The peak rate: by default 0.008 for Adam and 0.03 for SGD, and less for wide layers and
    small batches.
momentum : float, default 0.9
    For "sgd".
max_iter : int or "auto", default "auto"
    The epochs, which the rate's schedule spans: by default from 3 to 400, by `effort`. Beyond
    600,000 rows they fall in proportion to the rows, and a wide sparse matrix gets a sixth as
    many.
tol : float, default 0.0
    The least fall in the loss that counts as progress.
early_stopping : bool or "auto", default "auto"
    Whether to hold rows out; by default from 10 rows up.
validation_fraction : float, default 0.1
    The share that each network holds out, up to 10,000 rows.
n_iter_no_change : int or "auto", default "auto"
    Stop after so many epochs without progress: by default 30% of `max_iter`, or never if there
    is neither validation nor `tol`.
shuffle : bool, default True
    Whether each epoch takes the rows in a new order.
warm_start : bool, default False
    Whether `fit` goes on from the present networks, and extends their encoding.
verbose : bool or "auto", default "auto"
    Whether to show a progress bar. "auto" does on a terminal or in a notebook, once the fit has
    lasted a second.
random_state : int, numpy.random.Generator or RandomState, optional
    For the starting weights, the hold-out and the shuffling.
n_jobs : int, optional
    The most threads to use; -1 is all CPUs. Several run only where that is faster."""

_ATTRIBUTES = """\
columns_ : mapping to ColumnInfo
    How each column is read, by its name or position. It prints as a table.
n_features_in_ : int
    The number of columns in training.
feature_names_in_ : ndarray
    Their names, if they had any.
networks_ : tuple of Network
    The fitted networks, which take the gated embeddings.
n_outputs_ : int
    The size of their last layer.
n_iter_ : int
    The epochs run.
loss_curve_ : list of float
    The training loss of each epoch, on scaled targets.
loss_ : float
    The last of those.
validation_loss_curve_ : list of float
    The validation loss of each epoch. On a small table it is measured every few epochs, and
    repeated between. A robust loss is on compressed targets, and Poisson and gamma are half the
    deviance."""


def with_shared_sections[T: type](cls: T) -> T:
    """Fills in the class's docstring, which `python -OO` leaves out."""
    text = inspect.cleandoc(cls.__doc__ or "").replace("%(parameters)s", _PARAMETERS)
    cls.__doc__ = text.replace("%(attributes)s", _ATTRIBUTES) + "\n"
    return cls
