"""The schema of a Network."""

from ..._nn.activations import ScaledTanh
from ..._nn.network import Network
from ..._nn.scaling import Scaling
from .codecs import ANY, COUNT, FLAG, TEXT, array, list_of, optional, record, text_or

_ACTIVATION = text_or(record(ScaledTanh, a=ANY, b=ANY))
_FLOATS = array("f")
_SCALING = record(
    Scaling,
    input_offset=_FLOATS,
    input_scale=_FLOATS,
    output_offset=_FLOATS,
    output_scale=_FLOATS,
    float64_outputs=FLAG,
)
_NETWORK = record(
    dict,
    sizes=list_of(COUNT),
    activations=list_of(_ACTIVATION),
    dtype=TEXT,
    scale=ANY,
    scaling=optional(_SCALING),
    awaits_scaling=list_of(TEXT),
    is_initial=FLAG,
    parameters=_FLOATS,
)
SCHEMAS = {"Network": (Network, _NETWORK)}
