"""The fields of a vector layer as columns of data properties."""

import re
from contextlib import suppress

import numpy as np

from kgseg.bridges.files.vectors import Features
from kgseg.kg.scene import Array
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Ontology, local_name

_NUMBER_TYPE = re.compile(r"decimal|double|float|real|rational|boolean|.*(int|integer|long|short|byte)", re.IGNORECASE)
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0", "": "nan"}


def field_columns(features: Features, ontology: Ontology, taken: dict[str, Array]) -> dict[str, Array]:
    """A column of numbers or text for each field. Flags are 1 and 0. `taken` are the columns of the scene so far."""
    columns: dict[str, Array] = {}
    for name, values in features.fields.items():
        iri = _declared_property(name, ontology) or _own_property(name)
        column = _in_range(_column(values), iri, ontology, f"The field {name} of {features.path}")
        # A column holds one type, and names that differ only in punctuation make one IRI.
        while iri in columns or (iri in taken and taken[iri].dtype.kind != column.dtype.kind):
            if not iri.startswith(v.RUN):
                raise InputError(
                    f"The field {name} of {features.path} means {ontology.prefixed(iri)}, which another field "
                    "already fills in another way. Rename one of them, or give the property a range."
                )
            iri += "_"
        columns[iri] = column
    return columns


def _declared_property(name: str, ontology: Ontology) -> str | None:
    """The ontology's property of that name or label, unless it is one that kgseg measures itself."""
    with suppress(InputError):
        iri = ontology.resolve(name, "DataProperty")
        if iri not in (*v.MEASUREMENTS, v.IS_CUT, v.IS_PATCH_CUT, v.FEATURE_ID) and not iri.startswith(v.GEO):
            return iri
    return None


def _own_property(name: str) -> str:
    local = re.sub(r"\W+", "_", name.strip())
    # run:r1 is a region.
    return v.RUN + (f"_{local}" if re.fullmatch(r"r\d+|", local) else local)


def _column(values: Array) -> Array:
    if values.dtype == np.float32:
        # By way of its shortest spelling, so that 0.1 stays 0.1.
        return values.astype(str).astype(np.float64)
    is_exact = values.dtype.kind in "bf" or (values.dtype.kind in "iu" and abs(values).max() <= 2**53)
    if is_exact:
        return values.astype(np.float64)
    return np.array(["" if value is None or isinstance(value, bytes) else str(value).strip() for value in values], str)


def _in_range(column: Array, iri: str, ontology: Ontology, field: str) -> Array:
    """The column as numbers or as text, if the property's range asks for one of them."""
    ranges = [a.expression[2] for a in ontology.axioms if a.expression[:2] == ("DataPropertyRange", iri)]
    names = [local_name(kind if isinstance(kind, str) else str(kind[1])) for kind in ranges]
    if column.dtype.kind == "f" and "string" in names:
        return np.array([np.format_float_positional(x, trim="-") if np.isfinite(x) else "" for x in column], str)
    if column.dtype.kind != "f" and any(map(_NUMBER_TYPE.fullmatch, names)):
        try:
            return np.array([float(_FLAGS.get(text.casefold(), text)) for text in column.tolist()])
        except ValueError as error:
            raise InputError(
                f"{field} holds text, but the range of {ontology.prefixed(iri)} is {names[0]} ({error}). "
                "Mend the value, or change the range."
            ) from None
    return column
