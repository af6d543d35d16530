"""What all transforms share. Each reads one column of values and gives one column."""

from collections.abc import Iterable, Sequence
from copy import replace
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..._graph.values import Value, concatenate
from ..._kernels.table import Program
from ..._utils.arrays import Array


@dataclass(frozen=True, eq=False)
class Transform:
    """`kind` names its formula in `_kernels/tabular/transforms.pyx`, which reads its fields."""

    column: int
    kind: ClassVar[str]

    def apply(self, values: Array) -> Array:
        """To one column, in float64."""
        program = compile_transforms([replace(self, column=0)], 1, appends=True)
        return program.run(values[:, None])[:, 1].copy()

    @staticmethod
    def to_graph(x: Value, steps: Sequence[Any]) -> Value:
        """The same formula as a graph, for several transforms of one kind and their inputs."""
        raise NotImplementedError


def compile_transforms(
    steps: Iterable[Transform], column_count: int, appends: bool = False
) -> Program:
    return Program([vars(step) | {"kind": step.kind} for step in steps], column_count, appends)


def transforms_to_graph(values: Value, steps: Sequence[Transform]) -> Value:
    """An entry for each step. Those of one kind are computed together."""
    indices_by_type: dict[type[Transform], list[int]] = {}
    for index, step in enumerate(steps):
        indices_by_type.setdefault(type(step), []).append(index)
    results = [
        cls.to_graph(values[[steps[i].column for i in indices]], [steps[i] for i in indices])
        for cls, indices in indices_by_type.items()
    ]
    return concatenate(results)[np.argsort(np.concatenate([*indices_by_type.values()]))]
