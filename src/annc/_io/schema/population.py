"""The schemas of a Population and of its trainer."""

from ..._nn.network import Network
from ..._nn.scaling import Scalings
from ..._population.population import Population
from ..._population.trainer import PopulationTrainer
from .codecs import array, instance, list_of, record
from .trainer import SHARED

_ROWS = array("f", 2)
_POPULATION = record(
    dict,
    like=instance(Network),
    parameters=_ROWS,
    scalings=record(
        Scalings,
        input_offset=_ROWS,
        input_scale=_ROWS,
        output_offset=_ROWS,
        output_scale=_ROWS,
        float64_outputs=array("b"),
    ),
    is_scalable=array("b"),
    awaits=array("b", 2),
    is_initial=array("b"),
)
_TRAINER = record(
    dict, network=instance(Population), optimizer_state=list_of(_ROWS), rates=array("f"), **SHARED
)
SCHEMAS = {
    "Population": (Population, _POPULATION),
    "PopulationTrainer": (PopulationTrainer, _TRAINER),
}
