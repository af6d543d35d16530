import datetime
from collections.abc import Callable
from typing import Any, final

from numpy.typing import NDArray

type _Array = NDArray[Any]

TRANSFORMS: dict[str, int]
STANDARD_RANGES: tuple[float, float]
PLAIN_NUMBERS: int
NAIVE_ISO_DATES: int
ZONED_ISO_DATES: int
LOCAL_CLOCK: int

class InfiniteCell(Exception): ...

@final
class Program:
    def __new__(
        cls, instructions: list[dict[str, Any]], column_count: int, appends: bool = False
    ) -> Program: ...
    def run(self, cells: _Array) -> _Array: ...

@final
class Bounds:
    def __new__(cls, columns: Any, minimums: Any, maximums: Any) -> Bounds: ...
    def find_rows_outside(self, cells: _Array) -> list[int]: ...

def epoch_seconds(moment: datetime.datetime) -> float: ...
def map_cells(cells: list[Any], parse: Callable[[Any], float], forms: int) -> _Array: ...
def parse_record(record: Any, plan: list[Any], convert: Callable[[Any], Any]) -> _Array: ...
def average_outputs(
    outputs: list[_Array],
    weights: _Array,
    offsets: _Array,
    scales: _Array,
    limits: _Array,
    sums_to_one: bool,
) -> _Array: ...
