"""Built-in sites and legends that imply each other."""

import tomllib
from pathlib import Path

from kgseg.ontology.errors import InputError
from kgseg.ontology.imports import sites
from kgseg.ontology.legend import BUILT_IN


def with_matching_builtins(
    ontology: str | Path | None, legend: str | Path | None
) -> tuple[str | Path | None, str | Path]:
    """A built-in site has a legend of its own name, and a built-in legend its site."""
    site_of = {name: name for name in sites()} | tomllib.loads((BUILT_IN / "sites.toml").read_text(encoding="utf-8"))
    if legend is None and ontology not in sites():
        raise InputError(f"Give --legend: a CSV of `value` and `class`, or a built-in one ({', '.join(site_of)}).")
    if ontology is None and isinstance(legend, str):
        ontology = site_of.get(legend)
    return ontology, legend or str(ontology)
