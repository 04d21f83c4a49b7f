"""The rules as they bear on each class of a legend, split into groups that can be decided apart."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import combinations

import numpy as np

from kgseg.kg.components import first_connected
from kgseg.kg.reasoner.formulas import Formula, implication, negation, occurrences, substituted, symbols
from kgseg.kg.reasoner.restrictions import Count, Imposed, Symbols
from kgseg.kg.reasoner.rules import Purpose, Rule, RuleBook
from kgseg.kg.reasoner.swrl import class_atoms
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Expression, Ontology, signature
from kgseg.ontology.pellet import pellet


class Stage(IntEnum):
    """Classes are inferred from the safest rules first, so that none rests on a rule that turns out broken."""

    DEFINITIONS = 0
    SUFFICIENT_CONDITIONS = 1
    CONSTRAINTS = 2
    NEIGHBOURS_DEMANDS = 3


@dataclass(frozen=True, eq=False)
class Clause:
    """What is left of a rule once the region's class is put in. With no rule, it is a neighbour's demand."""

    rule: Rule | None
    formula: Formula
    stage: Stage
    # The symbol that says whether a neighbour makes this demand.
    demand: str = ""

    @property
    def is_constraint(self) -> bool:
        return self.stage >= Stage.CONSTRAINTS

    @property
    def is_core(self) -> bool:
        return self.rule is not None and self.rule.axiom.is_core


@dataclass(eq=False)
class Group:
    """Clauses that share symbols with each other and with no other group."""

    clauses: list[Clause] = field(default_factory=list)
    taxonomy: list[Formula] = field(default_factory=list)
    # The fillers that neighbours ask about, each with what is left of it.
    fillers: dict[Formula, Formula] = field(default_factory=dict)
    # Classes that follow from the region's own class by way of constraints, so only if it breaks none.
    expected: list[str] = field(default_factory=list)
    restrictions: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)

    def last_stage_until(self, stage: Stage) -> Stage:
        """The earliest stage at which the group already has all that it has at this one."""
        stages = [clause.stage for clause in self.clauses] + [Stage.CONSTRAINTS] * bool(self.expected)
        return max((earlier for earlier in stages if earlier <= stage), default=Stage.DEFINITIONS)


class Theory:
    """An ontology for one list of classes, of which the first `legend_size` are those of regions."""

    def __init__(
        self,
        ontology: Ontology,
        book: RuleBook,
        above: dict[str, set[str]],
        classes: tuple[str, ...],
        legend_size: int,
        unsatisfiable: Collection[str] = (),
    ) -> None:
        self.unsatisfiable = unsatisfiable
        self.ontology, self.book, self.above = ontology, book, above
        self.classes, self.legend_size = classes, legend_size
        self._fields = {iri for iri in ontology.terms.get("DataProperty", ()) if not iri.startswith(v.OC)}
        self.symbols = Symbols()
        self.formulas = {
            rule: implication(self.symbols.formula(rule.sub), self.symbols.formula(rule.sup))
            for rule in (*book.rules, *book.taxonomy)
        }
        matched = [self.symbols.formula(c) for axiom in book.swrl for c in class_atoms(axiom.expression)]
        self.counts = {s: r for s, r in self.symbols.restrictions.items() if isinstance(r, Count)}
        self.fillers = list(dict.fromkeys([*(count.filler for count in self.counts.values()), *matched]))
        # Only a count that some rule can forbid says anything about the neighbours.
        forbidden = {s for formula in self.formulas.values() for s, positive in occurrences(formula) if not positive}
        forbidden |= set(symbols(*self.fillers))
        self.imposed = {
            self.symbols.of(Imposed(s)): s for s, c in self.counts.items() if c.least == 1 and s in forbidden
        }
        self.fixed = self._fixed_classes()
        self._groups: dict[int, list[Group]] = {}

    @cached_property
    def legend_axioms(self) -> list[Expression]:
        """What the legend says without the user writing it: its classes are regions, and are disjoint."""
        names = list(dict.fromkeys((*self.classes, v.SHADOW)))
        lineages = [self.above.get(name, {name}) for name in names]
        apart = [pair for pair in combinations(names, 2) if not any(lineage.issuperset(pair) for lineage in lineages)]
        regions: list[Expression] = [("SubClassOf", name, v.REGION) for name in self.classes[: self.legend_size]]
        if len(apart) == len(names) * (len(names) - 1) // 2 > 0:
            return [*regions, ("DisjointClasses", *names)]
        return regions + [("DisjointClasses", *pair) for pair in apart]

    def names_shadow(self, formula: Formula) -> bool:
        iris = [self.symbols.classes.get(symbol, "") for symbol in symbols(formula)]
        return any(v.SHADOW in self.above.get(iri, ()) for iri in iris)

    def applies_to(self, rule: Rule, label: int) -> bool:
        """A constraint that names no class or field is about regions, not features, shadows and contacts."""
        names_a_class = any(name != v.THING for name in rule.scope[1:])
        names_a_field = not self._fields.isdisjoint(signature(rule.sub))
        return label < self.legend_size or rule.purpose != Purpose.CONSTRAINT or names_a_class or names_a_field

    def constrains(self, rule: Rule, labels: Iterable[int]) -> bool:
        """Whether a member of one of these classes could break the rule, rather than just be classified by it."""
        clauses = (clause for label in labels for group in self.groups(label) for clause in group.clauses)
        return rule.purpose == Purpose.CONSTRAINT or any(c.rule is rule and c.is_constraint for c in clauses)

    def groups(self, label: int) -> list[Group]:
        if label not in self._groups:
            self._groups[label] = self._grouped(label)
        return self._groups[label]

    def _fixed_classes(self) -> list[dict[str, bool]]:
        """For each class of the scene, the classes that Pellet finds it always and never to be in."""
        axioms: list[Expression] = self.legend_axioms + [
            ("SubClassOf", rule.sub, rule.sup) for rule in self.book.taxonomy
        ]
        axioms += [("Declaration", ("Class", iri)) for iri in self.symbols.classes.values()]
        fixed = []
        for name, relatives in pellet().classify(axioms, self.classes, with_disjoint=True).items():
            if relatives is None:
                doubted = [axiom for axiom in axioms if axiom[0] != "Declaration"]
                clash = pellet().justify(doubted, [("ClassAssertion", name, v.RUN + "any")])
                reasons = "".join(f"\n  {render(doubted[i], self.ontology)}" for i in clash)
                raise InputError(
                    f"Nothing can be a {self.ontology.name(name)} under {self.ontology.source}, given that the "
                    f"legend's classes are disjoint regions. Remove one of these, or change the legend:{reasons}"
                )
            never = {self.symbols.of(iri): False for iri in relatives["disjoint"]}
            fixed.append(never | {self.symbols.of(iri): True for iri in (name, *relatives["above"])})
        return fixed

    def _grouped(self, label: int) -> list[Group]:
        pieces = list(self._pieces(label))
        groups: dict[int, Group] = defaultdict(Group)
        for key, (formula, piece) in zip(_sharing_symbols([formula for formula, _ in pieces]), pieces, strict=True):
            group = groups[key]
            group.clauses += piece.clauses
            group.taxonomy += piece.taxonomy
            group.fillers |= piece.fillers
            group.expected += piece.expected
            for symbol in symbols(formula):
                kind = group.classes if symbol in self.symbols.classes else group.restrictions
                if symbol not in kind:
                    kind.append(symbol)
        for group in groups.values():
            group.clauses.sort(key=lambda clause: clause.stage)
        return [group for group in groups.values() if group.clauses or group.fillers or group.expected]

    def _pieces(self, label: int) -> Iterator[tuple[Formula, Group]]:
        """Each formula that the class leaves open, as a group of its own."""
        fixed = self.fixed[label]
        for rule, whole in self.formulas.items():
            if (formula := substituted(whole, fixed)) is True or not self.applies_to(rule, label):
                continue
            if rule.purpose == Purpose.TAXONOMY:
                yield formula, Group(taxonomy=[formula])
            else:
                yield formula, Group([Clause(rule, formula, self._stage(rule, formula, fixed))])
        for symbol, count in self.imposed.items():
            if not isinstance(filler := substituted(self.counts[count].filler, fixed), bool):
                formula = implication(symbol, negation(filler))
                yield formula, Group([Clause(None, formula, Stage.NEIGHBOURS_DEMANDS, symbol)])
        for whole in self.fillers:
            if not isinstance(filler := substituted(whole, fixed), bool):
                yield filler, Group(fillers={whole: filler})
        for iri in sorted(self.above.get(self.classes[label], ())):
            if (symbol := self.symbols.of(iri)) not in fixed:
                yield symbol, Group(expected=[symbol])

    def _stage(self, rule: Rule, formula: Formula, fixed: dict[str, bool]) -> Stage:
        """A rule that has no class left to put a region in can only be kept or broken, like a constraint."""
        if rule.purpose == Purpose.INFERENCE and substituted(self.symbols.formula(rule.sup), fixed) is not False:
            return Stage.SUFFICIENT_CONDITIONS
        if rule.purpose == Purpose.DEFINITION and any(symbol in self.symbols.classes for symbol in symbols(formula)):
            return Stage.DEFINITIONS
        return Stage.CONSTRAINTS


def _sharing_symbols(formulas: list[Formula]) -> list[int]:
    """For each formula, the first one that it is joined to by way of common symbols."""
    first_user: dict[str, int] = {}
    uses = [(at, first_user.setdefault(name, at)) for at, formula in enumerate(formulas) for name in symbols(formula)]
    return list(first_connected(len(formulas), *np.array(uses, int).reshape(-1, 2).T).tolist())
