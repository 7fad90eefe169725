"""The order in which Transformers' usual models list the modules inside a module."""

from functools import cache
from importlib.resources import files

Order = tuple[str, ...]

_EVERYWHERE = (("lora_A", "lora_B"),)


def orders_of(model_type: object) -> list[Order]:
    """Models differ: Llama has q, k, v and BART k, v, q. So an order counts only for the types it was seen in."""
    return [*_EVERYWHERE, *(order for order, types in _recorded() if model_type in types)]


@cache
def _recorded() -> list[tuple[Order, list[str]]]:
    lines = files(__package__).joinpath("orders.txt").read_text(encoding="utf-8").splitlines()
    pairs = (line.split(":") for line in lines if not line.startswith("#"))
    return [(tuple(order.split()), types.split()) for order, types in pairs]
