"""The rules as they bear on each class of a legend, split into groups that can be decided apart."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from kgseg.kg.formulas import Formula, implication, negation, occurrences, substituted, symbols
from kgseg.kg.restrictions import Count, Imposed, Symbols
from kgseg.kg.rules import Purpose, Rule, RuleBook
from kgseg.kg.swrl import class_atoms
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Expression, Ontology
from kgseg.ontology.pellet import pellet


@dataclass(frozen=True, eq=False)
class Clause:
    """What is left of a rule once the region's class is put in. With no rule, it is a neighbour's demand."""

    rule: Rule | None
    formula: Formula
    is_constraint: bool = True


@dataclass(eq=False)
class Group:
    """Clauses that share symbols with each other and with no other group."""

    clauses: list[Clause] = field(default_factory=list)
    taxonomy: list[Formula] = field(default_factory=list)
    # The fillers that neighbours ask about, each with what is left of it.
    fillers: dict[Formula, Formula] = field(default_factory=dict)
    restrictions: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)


class Theory:
    """An ontology for one list of classes, of which the first `legend_size` are those of regions."""

    def __init__(
        self,
        ontology: Ontology,
        book: RuleBook,
        above: dict[str, set[str]],
        classes: tuple[str, ...],
        legend_size: int,
    ) -> None:
        self.ontology, self.book, self.above = ontology, book, above
        self.classes, self.legend_size = classes, legend_size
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
        """A constraint that names no class is about regions, not about layer features, shadows and contacts."""
        return (
            label < self.legend_size or rule.purpose != Purpose.CONSTRAINT or set(rule.scope[1:]) - {v.THING} != set()
        )

    def groups(self, label: int) -> list[Group]:
        if label not in self._groups:
            self._groups[label] = self._grouped(label)
        return self._groups[label]

    def _fixed_classes(self) -> list[dict[str, bool]]:
        """For each class of the scene, the classes that Pellet finds it always and never to be in."""
        axioms = [("SubClassOf", rule.sub, rule.sup) for rule in self.book.taxonomy] + self.legend_axioms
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
        fixed = self.fixed[label]
        pieces = []
        for rule, whole in self.formulas.items():
            if (formula := substituted(whole, fixed)) is True or not self.applies_to(rule, label):
                continue
            infers = any(symbol in self.symbols.classes for symbol in symbols(formula))
            clause = Clause(rule, formula, rule.purpose == Purpose.CONSTRAINT or not infers)
            pieces.append((formula, Group(taxonomy=[formula]) if rule.purpose == Purpose.TAXONOMY else Group([clause])))
        for symbol, count in self.imposed.items():
            if not isinstance(filler := substituted(self.counts[count].filler, fixed), bool):
                formula = implication(symbol, negation(filler))
                pieces.append((formula, Group([Clause(None, formula)])))
        for whole in self.fillers:
            if not isinstance(filler := substituted(whole, fixed), bool):
                pieces.append((filler, Group(fillers={whole: filler})))

        groups: dict[object, Group] = defaultdict(Group)
        for key, (formula, piece) in zip(_components([symbols(f) for f, _ in pieces]), pieces, strict=True):
            group = groups[key]
            group.clauses += piece.clauses
            group.taxonomy += piece.taxonomy
            group.fillers |= piece.fillers
            for symbol in symbols(formula):
                kind = group.classes if symbol in self.symbols.classes else group.restrictions
                kind += [symbol] * (symbol not in kind)
        for group in groups.values():
            group.clauses.sort(key=lambda clause: (clause.rule is None, clause.is_constraint))
        return [group for group in groups.values() if group.clauses or group.fillers]


def _components(symbol_lists: list[list[str]]) -> list[int]:
    """For each list, a number that it shares with every list that it is joined to by common symbols."""
    parent = list(range(len(symbol_lists)))
    first_user: dict[str, int] = {}

    def root(index: int) -> int:
        while parent[index] != index:
            index = parent[index]
        return index

    for index, names in enumerate(symbol_lists):
        for name in names:
            parent[root(index)] = root(first_user.setdefault(name, index))
    return [root(index) for index in range(len(parent))]
