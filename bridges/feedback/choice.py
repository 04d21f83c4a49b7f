"""Which channels a training is to have."""

from collections.abc import Sequence

from kgseg.bridges.feedback.channels import CHANNEL_NAMES
from kgseg.bridges.feedback.cne_channels import CNE_CHANNEL_NAMES
from kgseg.bridges.feedback.definitions import Definition, read_definition
from kgseg.bridges.feedback.planes import HEIGHT
from kgseg.ontology.errors import InputError

# The report keeps a round's prediction beside its channels, under this name.
_TAKEN = (*CHANNEL_NAMES, *CNE_CHANNEL_NAMES, HEIGHT, "prediction")


def choose_channels(options: Sequence[str], has_dsm: bool, has_cne: bool) -> tuple[list[str], list[Definition]]:
    """The names of all channels in order, and the definitions of those that are the user's own."""
    options = [options] if isinstance(options, str) else options
    names = [*CHANNEL_NAMES, *[HEIGHT] * has_dsm, *CNE_CHANNEL_NAMES * has_cne]
    definitions = list(map(read_definition, options))
    for definition in definitions:
        if definition.name in (*names, *_TAKEN):
            raise InputError(f"The channel name '{definition.name}' is taken. Write NAME=..., with a name of its own.")
        names.append(definition.name)
    return names, definitions
