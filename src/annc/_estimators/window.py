"""The recent rows of a stream, from which its scales are reviewed."""

from typing import NamedTuple

import numpy as np

from .._tabular.config import CONFIG
from .._tabular.values import Cells
from .._utils.arrays import Array
from .early_rows import MAX_COLUMN_COUNT


class Review(NamedTuple):
    """Values and targets to judge the scales by. Only each column's distribution matters."""

    cells: Cells
    targets: Array
    is_lasting: bool  # whether they span enough of the stream for a scale to shrink to them


class Window(NamedTuple):
    """Each chunk has the columns of values and then the targets."""

    recent: tuple[Array, ...] = ()  # the rows since the last review
    history: tuple[Array, ...] = ()  # quantiles of the rows since the last lasting review
    history_row_count: int = 0

    def append(
        self, cells: Cells, targets: Array, total_row_count: int
    ) -> tuple[Window, Review | None]:
        """A review is due after `CONFIG.window_rows` rows. `total_row_count` is the stream's."""
        targets, width = targets.reshape(len(targets), -1), cells.shape[1]
        period = CONFIG.lasting_fraction * total_row_count
        if len(targets) >= max(period, CONFIG.window_rows) or width > MAX_COLUMN_COUNT:
            return Window(), Review(cells, targets, len(targets) >= period)
        rows = np.hstack([cells[:], targets], dtype=np.float64)
        is_compatible = all(chunks[0].shape[1] == rows.shape[1] for chunks in self[:2] if chunks)
        recent, history, row_count = self if is_compatible else Window()
        if sum(map(len, recent := (*recent, rows))) < CONFIG.window_rows:
            return Window(recent, history, row_count), None
        rows = np.sort(np.concatenate(recent), axis=0)
        if (row_count := row_count + len(rows)) < period:
            count = int(np.ceil(CONFIG.window_rows * len(rows) / period))
            quantiles = rows[
                ((np.arange(count) + row_count * 0.618 % 1) * len(rows) / count).astype(int)
            ]
            window = Window((), (*history, quantiles), row_count)
            return window, Review(rows[:, :width], rows[:, width:], False)
        if history:  # the last rows count no more than the others
            rows = np.concatenate(
                [*history, rows[:: max(1, int(period / CONFIG.window_rows))], rows[-1:]]
            )
        return Window(), Review(rows[:, :width], rows[:, width:], True)

    def sort_columns(self) -> Window:
        """For a file, which then holds no row."""
        recent = (np.sort(np.concatenate(self.recent), axis=0),) if self.recent else ()
        return self._replace(recent=recent)
