"""Models between two checkpoints: on the line that joins their weights, or with parts swapped."""

from collections.abc import Collection, Sequence

from critperiod.errors import CritperiodError
from critperiod.model.model import Model
from critperiod.spec.layout import by_weight


def blend(
    own: Model, other: Model, taken: Collection[str] = (), shares: Sequence[float] = (0,)
) -> Model:
    """A run for each share of the way to `other`. The parts `taken` are wholly the other's."""
    if {n: t.shape for n, t in own.named.items()} != {n: t.shape for n, t in other.named.items()}:
        raise CritperiodError("these two models differ in shape, so their weights cannot be mixed")
    whole = own.weights.new_tensor(by_weight(own.spec, dict.fromkeys(taken, 1), 0))
    way = own.weights.new_tensor(shares)[:, None].maximum(whole)
    return Model(own.spec, own.weights.lerp(other.weights, way))
