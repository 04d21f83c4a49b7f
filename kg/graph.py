"""The RDF view of a run's columns. Triples are written on demand, and only those that a footprint can touch."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from kgseg.kg.distinct import distinct
from kgseg.kg.footprint import EVERYTHING, Footprint
from kgseg.kg.geometry.geometries import AS_WKT, GEOMETRY_LINKS, Geometries
from kgseg.kg.grid import Grid
from kgseg.kg.provenance import provenance_triples
from kgseg.kg.raster import LazyRaster, Raster
from kgseg.kg.reasoner.relations import Relations
from kgseg.kg.run import Run
from kgseg.kg.scene import Array, Kind, Mask, Scene
from kgseg.kg.storage.bands import read_window
from kgseg.kg.triples import TYPE, literal, literals, row_nodes, row_of, statements, with_predicates
from kgseg.kg.verdict import Finding, Verdict
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Ontology
from kgseg.ontology.roles import data_subproperties

LABEL_CLASS, IN_FILE = v.OC + "hasLabelClass", v.OC + "inFile"
FINDING, HAS_FINDING = v.OC + "Finding", v.OC + "hasFinding"

_NUMBER_TYPES = {v.PIXEL_COUNT: "integer", v.REGION_ID: "integer", v.RELATIVE_ELEVATION: "double"}
_FINDING_VALUES: dict[str, Callable[[Finding], list[str]]] = {
    v.OC + "aboutRegion": lambda finding: [f"<{v.RUN}r{finding.region}>"],
    v.OC + "brokenRule": lambda finding: [literal(finding.rule)],
    v.SEVERITY: lambda finding: [literal(finding.severity)],
    v.OC + "findingSource": lambda finding: [literal(finding.source)],
    v.OC + "involves": lambda finding: [f"<{v.RUN}r{other}>" for other in finding.others],
    v.OC + "blames": lambda finding: [f"<{v.RUN}r{finding.blame}>"],
    v.OC + "message": lambda finding: [literal(finding.message)],
    v.OC + "acceptedBecause": lambda finding: [literal(finding.accepted)] if finding.accepted else [],
}
RESULT_PROPERTIES = (LABEL_CLASS, IN_FILE, HAS_FINDING, v.CANDIDATE_EXPLANATION, *_FINDING_VALUES)


@dataclass(frozen=True)
class Graph:
    """Row `i` of the scene is `run:r{i + 1}`. Contacts follow the scene's rows, unless it has them already."""

    maps: Sequence[Grid]
    scene: Scene
    ontology: Ontology
    verdict: Verdict
    # The raster of region ids of a map, by its index. Only geometry needs it.
    region_ids: Callable[[int], Raster]
    documents: Mapping[str, str] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run) -> "Graph":
        def read(index: int, rows: slice, columns: slice) -> Array:
            with run.unreplaced():
                return read_window(run.raster_path("regions", index), rows, columns)

        def region_ids(index: int) -> Raster:
            return LazyRaster((run.maps[index].height, run.maps[index].width), partial(read, index))

        return cls(run.maps, run.scene, run.ontology, run.verdict, region_ids, run.documents, run.provenance)

    def triples(self, footprint: Footprint = EVERYTHING, rows: Array | None = None) -> str:
        """N-Triples that hold whatever the footprint can touch. With `rows`, other rows go undescribed."""
        return "".join(text for _, text in self.by_topic(footprint, rows))

    def by_topic(self, footprint: Footprint = EVERYTHING, rows: Array | None = None) -> Iterator[tuple[str, str]]:
        """The same in pieces, each with its topic: regions, findings, ontology, provenance or a document's name."""
        described = {row_of(iri) for iri in footprint.described if iri.startswith(v.RUN)}
        if None in described:
            footprint = EVERYTHING
        yield from self._from_columns(footprint, rows)
        if described and not footprint.everything:
            yield from self._from_columns(EVERYTHING, np.array(list(described)))
        for topic, text in self.texts.items():
            if footprint.has_any_predicate:
                yield topic, text + "\n"
                continue
            # SHACL's report has a typed node for each result, which a question about other classes can do without.
            is_typed = (
                topic != "report" or footprint.any_class or any(f"<{TYPE}> <{x}>" in text for x in footprint.terms)
            )
            yield topic, with_predicates(text, footprint.terms if is_typed else footprint.terms - {TYPE})

    @cached_property
    def texts(self) -> dict[str, str]:
        """What is kept as N-Triples and not as columns, by topic."""
        return {"ontology": self.ontology.triples, "provenance": provenance_triples(self.provenance), **self.documents}

    @cached_property
    def values(self) -> dict[str, Array]:
        """The scene's columns, and oc:regionId, which the order of its rows implies."""
        ids = np.arange(1, len(self.scene) + 1)
        return self.scene.values | {v.REGION_ID: np.where(ids <= self.scene.region_count, ids, np.nan)}

    @cached_property
    def with_contacts(self) -> Scene:
        return self.scene if (self.scene.kind == Kind.CONTACT).any() else self.scene.with_contacts()

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.ontology, self.with_contacts, derived=self.verdict.derived)

    @cached_property
    def geometries(self) -> Geometries:
        return Geometries(self.maps, self.scene, self.region_ids)

    @cached_property
    def data_properties(self) -> list[str]:
        return sorted({*self.ontology.terms.get("DataProperty", ()), *self.values, *v.CONTACT_VALUES})

    @cached_property
    def object_properties(self) -> list[str]:
        stated = (*self.scene.links, *self.verdict.derived, v.HAS_CONTACT, v.CONTACT_WITH)
        return sorted({*self.ontology.terms.get("ObjectProperty", ()), *stated})

    def members(self, iri: str) -> Array:
        """The rows of a class, asserted or inferred."""
        if iri == v.CONTACT:
            return np.flatnonzero(self.with_contacts.kind == Kind.CONTACT)
        return self.verdict.members.get(iri, np.zeros(0, int))

    def has_other_members(self, iri: str) -> bool:
        """Whether a SHACL rule or the ontology puts something in a class, beside its `members`."""
        return any(f"<{TYPE}> <{iri}>" in text for text in self.texts.values())

    @cached_property
    def has_other_geometries(self) -> bool:
        """Whether a SHACL rule or the ontology states a geometry, or a link to one."""
        return any(with_predicates(text, (AS_WKT, *GEOMETRY_LINKS)) for text in self.texts.values())

    def columns(self, data_property: str) -> list[str]:
        """The columns whose values a data property has: its own, and those of its subproperties."""
        names = {data_property, *data_subproperties(self.ontology, data_property)}
        return sorted(names & {*self.values, *v.CONTACT_VALUES})

    def _from_columns(self, footprint: Footprint, rows: Array | None) -> Iterator[tuple[str, str]]:
        def chosen(candidates: Array) -> Mask:
            return np.ones(len(candidates), bool) if rows is None else np.isin(candidates, rows)

        individuals = np.flatnonzero(self.scene.kind != Kind.CONTACT)
        individuals = individuals[chosen(individuals)]
        for part in (
            self._types(footprint, chosen),
            self._origins(footprint, individuals),
            self._values(footprint, individuals, chosen),
            self._links(footprint, chosen),
            self.geometries.triples(footprint, individuals, self._owners(footprint), self.ontology, rows is None),
        ):
            yield from (("regions", text) for text in part)
        yield from (("findings", text) for text in self._findings(footprint, chosen, are_described=rows is None))

    def _owners(self, footprint: Footprint) -> Mask:
        """The rows whose geometry can be reached."""
        classes = () if footprint.has_any_predicate else footprint.geometry_owners
        if not classes or any(map(self.has_other_members, classes)) or self.has_other_geometries:
            return np.ones(len(self.scene), bool)
        return np.isin(np.arange(len(self.scene)), np.concatenate([self.members(iri) for iri in classes]))

    def _types(self, footprint: Footprint, chosen: Callable[[Array], Mask]) -> Iterator[str]:
        for iri in filter(footprint.has_class, dict.fromkeys((*self.verdict.members, v.CONTACT))):
            members = self.members(iri)
            yield statements(row_nodes(members[chosen(members)]), TYPE, f"<{iri}>")

    def _origins(self, footprint: Footprint, rows: Array) -> Iterator[str]:
        if footprint.has(LABEL_CLASS):
            classes = np.array([f"<{iri}>" for iri in self.scene.classes], object)
            yield statements(row_nodes(rows), LABEL_CLASS, classes[self.scene.label[rows]])
        if footprint.has(IN_FILE):
            rows = rows[self.scene.map_index[rows] >= 0]
            names = np.array([literal(grid.name) for grid in self.maps], object)
            yield statements(row_nodes(rows), IN_FILE, names[self.scene.map_index[rows]])

    def _values(self, footprint: Footprint, individuals: Array, chosen: Callable[[Array], Mask]) -> Iterator[str]:
        for predicate in filter(footprint.has, self.data_properties):
            for name in self.columns(predicate):
                # A contact shows only what its pair shares, so that `?x oc:isCut true` finds no contacts.
                if name in v.CONTACT_VALUES:
                    rows, column = self.members(v.CONTACT), self.with_contacts.column(name)
                    rows = rows[chosen(rows)]
                else:
                    rows, column = individuals, self.values[name]
                rows = rows[is_measured(column[rows])]
                yield statements(row_nodes(rows), predicate, literals(column[rows], self._number_type(name, column)))

    def _number_type(self, name: str, column: Array) -> str:
        """The core's type of a measurement; for a layer's field, the declared range if the values fit it."""
        if name in v.MEASUREMENTS or column.dtype.kind != "f":
            return v.XSD + _NUMBER_TYPES.get(name, "decimal")
        ranges = {a.expression[2] for a in self.ontology.axioms if a.expression[:2] == ("DataPropertyRange", name)}
        is_whole = (column[np.isfinite(column)] % 1 == 0).all()
        fitting = [v.XSD + datatype for datatype in ("double", "float", *(["integer", "boolean"] if is_whole else []))]
        return next((datatype for datatype in fitting if datatype in ranges), v.XSD + "decimal")

    def _links(self, footprint: Footprint, chosen: Callable[[Array], Mask]) -> Iterator[str]:
        for predicate in filter(footprint.has, self.object_properties):
            source, target = self.relations.pairs(predicate)
            kept = chosen(source)
            yield statements(row_nodes(source[kept]), predicate, row_nodes(target[kept]))

    def _findings(self, footprint: Footprint, chosen: Callable[[Array], Mask], are_described: bool) -> Iterator[str]:
        if footprint.has(v.CANDIDATE_EXPLANATION):
            explanations = self.verdict.explanations
            for candidate in dict.fromkeys(iri for explanation in explanations for iri in explanation.candidates):
                rows = distinct(*(e.regions for e in explanations if candidate in e.candidates)) - 1
                yield statements(row_nodes(rows[chosen(rows)]), v.CANDIDATE_EXPLANATION, f"<{candidate}>")
        if not (footprint.has_class(FINDING) or any(map(footprint.has, (HAS_FINDING, *_FINDING_VALUES)))):
            return
        findings = self.verdict.findings
        nodes = np.array([_finding_node(finding) for finding in findings], object)
        if footprint.has(HAS_FINDING):
            rows = np.array([finding.region - 1 for finding in findings], int)
            yield statements(row_nodes(rows[chosen(rows)]), HAS_FINDING, nodes[chosen(rows)])
        if are_described and footprint.has_class(FINDING):
            yield statements(nodes, TYPE, f"<{FINDING}>")
        for predicate in filter(footprint.has, _FINDING_VALUES if are_described else ()):
            values = map(_FINDING_VALUES[predicate], findings)
            yield "".join([f"{n} <{predicate}> {x} .\n" for n, some in zip(nodes, values, strict=True) for x in some])

    def including(self, topic: str, triples: str) -> "Graph":
        """This graph and one more document."""
        return replace(self, documents={**self.documents, topic: triples})


def is_measured(column: Array) -> Mask:
    """Which cells of a column hold a value."""
    if column.dtype.kind in "biuf":
        return np.asarray(np.isfinite(column))
    return np.asarray(column != "")


def _finding_node(finding: Finding) -> str:
    """Named by region and rule, so that it stays the same when other findings come and go."""
    return f"<{v.RUN}f{finding.region}-{zlib.crc32(f'{finding.source} {finding.rule}'.encode()):08x}>"
