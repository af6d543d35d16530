"""The schema of each kind of model. docs/file-format.md describes them.

Every name that a file holds is written out in this package, so the classes are free to change.
"""

from importlib import import_module
from typing import Any

from ..._utils.errors import FormatError
from ..._utils.persistent import Persistent
from ..migrations import MIGRATIONS
from .codecs import Codec

# Each kind's module. It is imported on first use, like the model itself.
KINDS = {
    "Network": "network",
    "Trainer": "trainer",
    "Population": "population",
    "PopulationTrainer": "population",
    "Perceptron": "perceptron",
    "Hopfield": "hopfield",
    "DenseMemory": "dense_memory",
    "MLPClassifier": "mlp",
    "MLPRegressor": "mlp",
}
FORMAT_VERSION = len(MIGRATIONS) + 1


def _entry(kind: str) -> tuple[type[Persistent], Codec]:
    return import_module(f".{KINDS[kind]}", __name__).SCHEMAS[kind]  # type: ignore[no-any-return]


def write_state(model: Persistent) -> Any:
    """Plain values, arrays and other models."""
    return _entry(model._KIND)[1].write(model._get_state())


def read_state(model: Persistent, state: object) -> None:
    """Takes anything. If it raises, the model is as it was."""
    model._set_state(_entry(model._KIND)[1].read(state, model._KIND))


def check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise FormatError("the model has no valid format version")
    if version > FORMAT_VERSION:
        raise FormatError(
            f"the model has format version {version}, and this annc reads up to "
            f"{FORMAT_VERSION}; a newer annc is needed"
        )


def build(kind: str | type[Any], version: int, state: Any) -> Any:
    """The model of a state of any version. `kind` may be a user's subclass."""
    check_version(version)
    cls: Any = _entry(kind)[0] if isinstance(kind, str) else kind
    for migrate in MIGRATIONS[version - 1 :]:
        state = migrate(cls._KIND, state)
    read_state(model := cls.__new__(cls), state)
    return model
