"""Every tuned constant of the estimators. `python -m bench ablation` measures what they are worth.

Limits on time and memory, which change no ordinary result, stand beside the code that they bound.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple


class Effort(NamedTuple):
    network_count: int
    hidden_layers: tuple[int, ...]
    epoch_factor: int  # the epochs are this over the root of the rows
    embedding_sizes: tuple[int, int, int]  # of a number, a category and a bag


@dataclass(frozen=True)
class Config:
    # Parsing
    inference_cell_count: int = 200  # the sample that decides a column's type and format
    min_unit_count: int = 5  # numbers that make a suffix a unit, so that "1st" stays a word
    max_unit_count: int = 8
    min_grouped_count: int = 3  # numbers such as "1,234" that show a thousands separator
    identifier_fraction: float = 0.8  # distinct values per row
    many_levels: int = 64
    min_level_rows: int = 10  # for an embedding of its own, among many levels or identifiers
    max_sample_rows: int = 50_000  # for any statistic of a column

    # Scaling
    outlier_fence: float = 12.0  # in median absolute deviations
    max_value_weight: float = 0.05  # of one repeated value in that median
    max_input: float = 8.0  # the largest magnitude of a ramp
    sparse_density: float = 0.125  # below which a matrix is read by its entries
    entry_scale: float = 2.0  # of a sparse column, over its geometric mean
    robust_scale: float = 4.0  # units per spread of a target under a robust loss, where asinh bends
    tail_over_median: float = 2.3  # of a skewed target; 2 for a symmetric one that reaches zero

    # Embeddings. Rates are relative to the network's learning rate.
    weak_z: float = 1.5  # standard errors of evidence for more bins
    strong_z: float = 4.0  # and for any other decision
    bin_counts: tuple[int, ...] = (4, 24, 512)  # of a smooth, a curved and a fine embedding
    season_bins: int = 8
    rows_per_bin: int = 4
    smooth_rate: float = 0.1
    number_rate: float = 0.7
    fine_rate: float = 0.5
    level_rate: float = 0.25
    sparse_rate: float = 4.0  # of the tables of rare levels and of a bag
    direct_gate: float = 2.5  # the initial gain of a scaled value where numbers have no embedding
    rows_per_open_gate: float = 100
    max_gate_shrinkage: float = 0.15
    embedded_column_count: int = 32  # beyond these, the embeddings of numbers share their width

    # Training
    efforts: Mapping[str, Effort] = MappingProxyType(
        {
            "fast": Effort(2, (48, 32), 2000, (4, 8, 16)),
            "normal": Effort(6, (64, 64, 32), 4000, (7, 12, 16)),
            "high": Effort(16, (112, 64, 64), 4500, (8, 16, 32)),
        }
    )
    min_batch_size: int = 32
    learning_rate: float = 0.008
    full_rate_width: int = 200  # the fan-in above which the rate falls
    weight_decay: float = 0.05
    bag_speedup: int = 6  # divides the epochs of a sparse matrix
    first_gain: float = 0.7  # of the initial weights of the first layer
    last_gain: float = 0.3
    stopping_fraction: float = 0.3  # of the epochs, without an improvement
    stopping_noise: float = 0.3  # the relative rise of the loss, times the root of its rows
    averaging_temperature: float = 2.0  # of checkpoints, times the root of the validation rows
    label_smoothing: float = 0.015
    linear_rows: float = 100  # below which the prior favors the linear member

    # Folds and calibration
    min_validated_rows: int = 10
    lookup_repeats: int = 4  # per distinct row, from which repeats are samples and not duplicates
    fold_overlap: float = 0.2  # the fraction of a fold that the next one shares
    random_rows: float = 0.4  # with a random label, added to those that calibrate a classifier
    error_layers: tuple[int, ...] = (32, 16)  # of the network that predicts the size of errors
    error_epochs: int = 10
    max_error: float = 40.0  # over the typical one

    # Forecasts
    season_years: float = 3  # of dates, from which a season is told from a trend
    walk_variance: float = 2.0  # of a level's future steps, over that of its past ones

    # Continued training
    incremental_rate: float = 0.003
    window_rows: int = 256  # between reviews of the scales
    lasting_fraction: float = 0.125  # of all rows, after which a smaller scale is adopted
    rescale_factor: float = 4.0  # a change of scale that the model adapts to
    max_widened_input: float = 3.0  # the magnitude up to which later rows widen a ramp
    new_input_gain: float = 8.0  # of the gate of an input that later rows add
    max_target: float = 100.0  # in standard deviations


CONFIG = Config()
