"""The one place where a state of format version N becomes one of N + 1.

A migration takes a kind and its written state, which may be damaged, and returns a new state for
the schema to check. It uses only public names of annc's, so it never needs to change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

type State = dict[str, Any]

_V1_KINDS = {
    "SGD": "sgd", "Adam": "adam", "Rprop": "rprop", "LevenbergMarquardt": "levenberg_marquardt",
    "CosineRate": "cosine", "AdaptiveRate": "adaptive", "TrendRate": "trend",
    "Category": "category", "Cycle": "periodic", "Effect": "lookup",
    "Classes": "multiclass", "Tags": "multilabel", "ClassColumns": "multioutput",
    "Values": "regression",
}  # fmt: skip
_V1_FIELDS = {
    "reader": "column", "means": "values", "shared_inputs": "buckets", "no_and_yes": "values",
    "are_logarithms": "log_link", "extent": "extrapolation",
}  # fmt: skip


def _renamed(state: State) -> State:
    return {_V1_FIELDS.get(key, key): value for key, value in state.items()}


def _tagged(kind: str, state: State) -> State:
    return {"kind": _V1_KINDS[kind], **_renamed(state)}


def _v1_network(state: State) -> State:
    if scaling := state["scaling"]:
        is_wide = np.any(scaling["output_offset"]) or np.any(scaling["output_scale"] != 1)
        scaling = scaling | {"float64_outputs": bool(is_wide)}
    # Output biases start at zero, and any training moves them.
    is_initial = not np.any(state["parameters"][-state["sizes"][-1] :])
    awaited = [] if scaling else ["inputs", "outputs"]
    return state | {"scaling": scaling, "awaits_scaling": awaited, "is_initial": is_initial}


def _v1_to_v2(kind: str, state: State) -> State:
    if kind == "Network":
        return _v1_network(state)
    if kind == "Trainer":
        optimizer, rate = state["optimizer"], state["rate"]
        if schedule := rate["schedule"]:
            rate = rate | {"schedule": _tagged(schedule["kind"], schedule["settings"])}
        return state | {
            "optimizer": _tagged(optimizer["kind"], optimizer["settings"]),
            "rate": rate,
        }
    if kind in ("MLPClassifier", "MLPRegressor") and state["learned"] is not None:
        learned = _renamed(state["learned"])
        count = len(learned["stream"]["trainers"] if learned["stream"] else learned["networks"])
        learned["encoder"], learned["embeddings"] = _v1_encoder(learned["encoder"], count)
        learned["targets"] = _tagged(*learned["targets"])
        if learned["targets"].get("log_link") is True:  # exp was applied after the network
            learned["networks"] = list(map(_with_exp_output, learned["networks"]))
        if stream := learned["stream"]:
            kept = {key: value for key, value in stream.items() if key != "settings"}
            learned["stream"] = kept | {"late_keys": {} if stream["early_rows"] else None}
        if extent := learned["extrapolation"]:
            ones = np.ones((len(extent["columns"]), 2))
            learned["extrapolation"] = extent | {
                "trends": ones,
                "levels": ones[:, 0],
                "special": ones[:, :0],
            }
        return state | {"learned": learned}
    return state


def _with_exp_output(network: Any) -> Any:
    layers = {"biases": network.biases, "hidden": network.activations[:-1], "dtype": network.dtype}
    return network.from_weights(network.weights, output="exp", **layers)


def _v1_encoder(old: State, networks: int) -> tuple[State, State | None]:
    """The encoder, and the frozen embeddings that give the inputs which it gave."""
    transforms = embeddings = None
    if old["features"] is not None:
        dense, fields, tables = _v1_features(**old["features"])
        transforms = [_tagged(*each) for each in old["derived"]] + dense
        if folding := old["folding"]:
            transforms.append({"kind": "feature_hashing", **_renamed(folding)})
            width = len(folding["own_columns"]) + folding["shared_inputs"]
            fields += [_frozen_field("scatter", 0, width)] * (width > 0)
        fields = fields or [_frozen_field("direct", 0, 1)]
        inputs = sum(each["width"] for each in fields)
        if inputs > 1 << 24:
            raise ValueError("the encoder is too wide")
        parameters = np.concatenate([np.ones(inputs), *tables], axis=None, dtype=np.float32)
        embeddings = {"fields": fields, "frozen": True, "parameters": [parameters] * networks}
    readers = old["readers"]
    if not (readers or old["folding"]) and old["columns"] <= 1 << 14:
        plain = {"is_date": False, "style": ".", "unit": "", "skips_words": False}
        readers = [("Quantity", plain | {"source": each}) for each in range(old["columns"])]
    parsers = [_v1_parser(*each) for each in readers or ()]
    # A record could lack any key that another in its batch had. Those that had missing cells may.
    flagged = {each["column"] for each in transforms or () if each["kind"] == "missing_indicator"}
    optional = {
        p["source"] for i, p in enumerate(parsers) if i in flagged or "" in p.get("levels", ())
    }
    return {
        "names": old["names"],
        "columns": old["columns"],
        "parsers": parsers or None,
        "optional": sorted(optional),
        "transforms": transforms,
    }, embeddings


def _v1_parser(kind: str, old: State) -> State:
    if kind == "Category":
        return _tagged(kind, old)
    shared = {"source": old["source"], "words": None if old["skips_words"] else []}
    if old["is_date"]:
        years = [1501, 2499] if old["skips_words"] else None  # others were read as words
        return shared | {
            "kind": "date",
            "format": None,
            "order": old["style"],
            "needs_zone": False,
            "years": years,
        }
    units = [old["unit"]] if old["unit"] else []
    flags = {"has_magnitudes": False, "has_bounds": False, "has_clocks": True}
    return shared | flags | {"kind": "number", "mark": old["style"] or ".", "units": units}


def _frozen_field(kind: str, column: int, width: int, rows: int = 0) -> State:
    shape = {"column": column, "width": width, "frequencies": np.zeros(rows, np.float32)}
    return {"kind": kind, **shape, "stride": 1.0, "rate": 0.0, "decay": 0.0}


def _v1_features(layouts: Any, scalings: Any, ramps: Any) -> tuple[list[Any], ...]:
    """Transforms, fields and tables. One-hot and piecewise-linear encodings are both lookups."""
    transforms, fields, tables = list[State](), [], []

    def add(transform: State, table: Any = None) -> None:
        if table is None:
            fields.append(_frozen_field("direct", len(transforms), 1))
        else:
            fields.append(_frozen_field("lookup", len(transforms), *table.shape[::-1]))
            tables.append(table)
        transforms.append(transform)

    for layout, (center, scale, gain) in zip(layouts.tolist(), scalings.tolist(), strict=True):
        column, levels, pieces, flags_missing = layout
        standardized = {"column": column, "center": center, "scale": scale}
        if not (0 <= levels <= 64 and 0 <= pieces <= 64):
            raise ValueError("a column has too many inputs")
        if levels:  # the last row is for the levels that had no input
            add({"kind": "code", "column": column}, gain * np.eye(levels + 2, levels, -1))
            continue
        add({"kind": "scale", **standardized, "gain": gain})
        if pieces:
            slopes, offsets, floors, ceilings = ramps[:, :pieces].astype(float)
            ramps = ramps[:, pieces:]
            knots = np.r_[(floors - offsets) / slopes, ((ceilings - offsets) / slopes)[-1]]
            # A missing value had z = 0.
            table = (np.r_[0, knots][:, None] * slopes + offsets).clip(floors, ceilings)
            add({"kind": "position", **standardized, "knots": knots}, table)
        if flags_missing:
            add({"kind": "missing_indicator", "column": column})
    return transforms, fields, tables


def _v2_to_v3(kind: str, state: State) -> State:
    if kind not in ("MLPClassifier", "MLPRegressor") or state["learned"] is None:
        return state
    learned = dict(state["learned"])
    del learned["split_seed"]  # it gave folds by row index
    learned["encoder"] = encoder = _v2_encoder(learned["encoder"])
    learned["stages"] = []
    if stage := learned.pop("extrapolation"):
        # A classifier had no fade, so its probabilities jumped at the last date.
        fade = stage.get("fade") or 0.15
        is_positive = learned["targets"].get("log_link", False)
        learned["stages"] = [
            stage | {"kind": "masked_extrapolation", "is_positive": is_positive, "fade": fade}
        ]
    if intervals := dict(learned.get("intervals") or {}):
        sizes = {key: intervals.pop(key) for key in ("network", "fields", "parameters")}
        learned["intervals"] = intervals | {"sizes": sizes}
    if stream := dict(learned["stream"] or {}):
        stream["accepts_new_keys"] = (
            stream.pop("late_keys") is not None and encoder["kind"] == "dense"
        )
        if (early := stream["early_rows"]) and (ignored := [*encoder.get("reasons", ())]):
            cells = early["cells"].copy()
            cells[:, ignored] = np.nan
            stream["early_rows"] = early | {"cells": cells}
        learned["stream"] = stream
    return state | {"learned": learned}


def _v2_encoder(old: State) -> State:
    """Its one list of transforms is split by what they give."""
    new: State = old | {"kind": "dense", "derived": [], "special_values": {}}
    if old["transforms"] is None:
        return new
    new["transforms"], sources = [], [parser["source"] for parser in old["parsers"] or ()]
    for step in old["transforms"]:
        if step["kind"] == "feature_hashing":
            new |= step | {"kind": "sparse"}
            sources = step["dense_columns"].tolist()
        else:
            is_derived = step["kind"] in ("periodic", "day_of_month", "lookup")
            new["derived" if is_derived else "transforms"].append(step)
    for step in new["transforms"]:
        if step["kind"] == "value_indicator" and step["column"] < (len(sources) or old["columns"]):
            source = sources[step["column"]] if sources else step["column"]
            values = [value for value in step["special"] if value != -1.7e308]  # not the mask
            new["special_values"].setdefault(source, []).extend(values)
    return new


MIGRATIONS: list[Callable[[str, State], State]] = [_v1_to_v2, _v2_to_v3]
