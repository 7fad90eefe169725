"""From a path or a URL to the file that opens a checkpoint: place, choose, unwrap."""

from ..core.errors import SeveralCheckpointsError
from ..storage.place import Place
from .choosing import choose, damaged_member, refusal
from .origin import Origin
from .placing import Spot, spot_of
from .unwrapping import unpacked


def locate(place: Place) -> Origin:
    try:
        return origin_at(spot_of(place))
    except SeveralCheckpointsError as error:
        error.choices = tuple(map(place.link_to, error.choices))
        raise


def origin_at(spot: Spot) -> Origin:
    """A wrapper or an archive gives another folder to choose in. This ends, since neither is opened inside its like."""
    while not isinstance(chosen := choose(spot), Origin):
        if (inside := unpacked(chosen)) is None:
            if origin := damaged_member(chosen):
                return origin
            raise refusal(chosen)
        spot = inside
    return chosen
