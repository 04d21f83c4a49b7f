"""What a model's folder says of classes and rules. Reading that needs no torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from safetensors import SafetensorError

from kgseg.kg.run import ontology_from_json
from kgseg.kg.storage.folders import check_format, stamp_of, unreplaced
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend, read_legend
from kgseg.ontology.model import Ontology

FORMAT = 2
EXAMPLES = "examples.npz"


@contextmanager
def reading_model(folder: Path) -> Iterator[None]:
    """Refuse a folder that is no model, or that turns out within the block to be damaged or replaced."""
    with unreplaced(folder, stamp_of(folder)):
        check_format(folder, "model", FORMAT)
        try:
            yield
        except (AttributeError, LookupError, OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
            raise InputError(f"{folder} is damaged ({str(error)[:200]}). Copy it again, or train again.") from None


def read_knowledge(folder: Path, ontology: Ontology | None = None) -> tuple[Ontology, Legend]:
    """The ontology as it was at training, unless another is given; and the legend in its terms."""
    if ontology is None:
        saved = ontology_from_json(json.loads((folder / "ontology.json").read_bytes()))
        ontology = replace(saved, shapes=tuple(str(folder / "shapes" / Path(file).name) for file in saved.shapes))
    return ontology, read_legend(folder / "legend.csv", ontology)
