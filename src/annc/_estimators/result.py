"""All that an estimator has learned: as its attributes, and as the state that is saved."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._nn.embedding import EmbeddedNetwork, Embedding
from .._tabular.columns import Columns
from .._training.embedded import EmbeddedTrainer
from .._utils.checks import require_consistent
from .folds import Folds
from .model import TabularModel
from .regression import Regression
from .stream import Stream

_MODEL_FIELDS = (
    "encoder",
    "targets",
    "stages",
    "linear",
    "linear_weight",
    "importances",
    "intervals",
)
_RECORD_FIELDS = "folds", "row_count", "epochs", "losses", "validation_losses", "target_names"


@dataclass(frozen=True)
class FitResult:
    """A fit replaces it whole, so readers need no lock."""

    model: TabularModel
    folds: Folds | None = None  # only if no network has ever trained on its fold
    row_count: int = 0  # over all the calls of `fit` that led to it
    epochs: int = 0
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    stream: Stream | None = None
    target_names: list[str] | None = None

    def get_attributes(self) -> dict[str, Any]:
        """The estimator's, by name."""
        model, embedding = self.model, self.model.members[0].embedding
        encoder, targets = model.encoder, model.targets
        attributes = {
            "_fitted": self,
            "n_features_in_": encoder.column_count,
            "n_outputs_": targets.outputs,
            "columns_": Columns(encoder, embedding.fields if embedding else ()),
            "n_iter_": self.epochs,
            "networks_": tuple(member.network for member in model.members),
            "loss_curve_": self.losses,
            "validation_loss_curve_": self.validation_losses,
        }
        if self.losses:
            attributes["loss_"] = self.losses[-1]
        if encoder.names:
            attributes["feature_names_in_"] = np.array(encoder.names, object)
        if isinstance(targets, Regression):
            return attributes | {
                "target_range_": targets.target_range,
                "linear_weight_": model.linear_weight,
            }
        return attributes | {"classes_": targets.classes}

    def get_state(self) -> dict[str, Any]:
        model, stream, embeddings = self.model, None, None
        if first := model.members[0].embedding:
            parameters = [m.embedding.native.get_parameters() for m in model.members if m.embedding]
            embeddings = {
                "fields": first.fields,
                "frozen": first.is_frozen,
                "parameters": parameters,
            }
        if self.stream:
            trainers = self.stream.trainers
            level_counts = {
                p.source: len(getattr(p, "levels", ())) for p in model.encoder.parsers or ()
            }
            # Copies of what the next call would change.
            stream = vars(self.stream) | {
                "trainers": [copy.deepcopy(trainer.trainer) for trainer in trainers],
                "embedding_states": first and [trainer.state for trainer in trainers],
                "counters": {
                    k: c.truncate(level_counts.get(k, 0)) for k, c in self.stream.counters.items()
                },
                "window": self.stream.window.sort_columns(),
            }
        return {
            **{name: copy.copy(vars(self)[name]) for name in _RECORD_FIELDS},
            **{name: vars(model)[name] for name in _MODEL_FIELDS},
            "networks": None if stream else [member.network for member in model.members],
            "embeddings": embeddings,
            "stream": stream,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> FitResult:
        saved, stream, folds = state["embeddings"], state["stream"], state["folds"]
        networks = [t.network for t in stream["trainers"]] if stream else state["networks"]
        embeddings: list[Embedding | None] = [None] * len(networks or ())
        if saved:
            embeddings = [
                Embedding.of(saved["fields"], p, saved["frozen"]) for p in saved["parameters"]
            ]
        require_consistent(len(embeddings) == len(networks or ()) > 0, "networks")
        members = list(map(EmbeddedNetwork, embeddings, networks, strict=True))
        if stream:
            states = stream.pop("embedding_states") or [None] * len(members)
            trainers = map(EmbeddedTrainer, stream.pop("trainers"), embeddings, states, strict=True)
            stream = Stream(list(trainers), **stream)
            members = stream.copy_models()
        model = TabularModel(members=members, **{name: state[name] for name in _MODEL_FIELDS})
        if stream and stream.early_rows:
            require_consistent(
                stream.early_rows.is_valid(model.encoder, model.targets), "early rows"
            )
        if folds:
            is_valid = len(folds.projection) - 1 == len(folds.limits) <= model.encoder.width
            require_consistent(is_valid and folds.arcs.shape == (len(members), 2), "folds")
        return cls(model, stream=stream, **{name: state[name] for name in _RECORD_FIELDS})
