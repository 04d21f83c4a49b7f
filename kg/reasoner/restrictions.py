"""Names for the restrictions that axioms mention. Each can be observed of every region at once."""

from dataclasses import dataclass, field
from typing import TypeAlias

from kgseg.kg.reasoner.formulas import Formula, conjunction, disjunction, negation
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Expression
from kgseg.ontology.roles import Role, role_of


@dataclass(frozen=True)
class Count:
    """At least `least` neighbours by the role satisfy the filler."""

    least: int
    role: Role
    filler: Formula
    filler_expression: Expression = field(compare=False)


@dataclass(frozen=True)
class Value:
    """At least `least` values of the data property lie in the range."""

    least: int
    property: str
    range: Expression


@dataclass(frozen=True)
class Both:
    """Some individual is reached by both roles; with no second role, it is the region itself."""

    role: Role
    other: Role | None


@dataclass(frozen=True)
class Match:
    """The body of a SWRL rule holds with the region as this variable."""

    rule: Expression
    variable: Expression


@dataclass(frozen=True)
class Imposed:
    """A neighbour's rule forbids it the count with this symbol, so the region may not satisfy that filler."""

    count: str


@dataclass(frozen=True)
class Unobservable:
    """Something that no map shows, such as being a named individual."""

    expression: Expression


Restriction: TypeAlias = Count | Value | Both | Match | Imposed | Unobservable


class Symbols:
    """A symbol for each named class and each restriction."""

    def __init__(self) -> None:
        self.classes: dict[str, str] = {}
        self.restrictions: dict[str, Restriction] = {}
        self._symbols: dict[str | Restriction, str] = {}

    def of(self, meaning: str | Restriction) -> str:
        if meaning not in self._symbols:
            symbol = self._symbols[meaning] = f"s{len(self._symbols)}"
            if isinstance(meaning, str):
                self.classes[symbol] = meaning
            else:
                self.restrictions[symbol] = meaning
        return self._symbols[meaning]

    def formula(self, expression: Expression) -> Formula:
        """A class expression, in which a `Restriction` may stand for itself, as a formula over symbols."""
        match expression:
            case v.THING | v.NOTHING:
                return expression == v.THING
            case ("ObjectIntersectionOf", *arguments):
                return conjunction(map(self.formula, arguments))
            case ("ObjectUnionOf", *arguments):
                return disjunction(map(self.formula, arguments))
            case ("ObjectComplementOf", argument):
                return negation(self.formula(argument))
            case ("ObjectHasSelf", role):
                return self.of(Both(role_of(role), None))
            case ("ObjectHasValue", role, individual):
                return self._at_least("Object", 1, role, ("ObjectOneOf", individual))
            case ("DataHasValue", data_property, value):
                return self._at_least("Data", 1, data_property, ("DataOneOf", value))
            case (head, *arguments) if head.endswith(("ValuesFrom", "Cardinality")):
                kind = "Data" if head.startswith("Data") else "Object"
                return self._quantified(kind, head.removeprefix(kind), *arguments)
            case tuple():
                return self.of(Unobservable(expression))
        return self.of(expression)

    def _quantified(self, kind: str, quantifier: str, *arguments: Expression) -> Formula:
        if quantifier == "SomeValuesFrom":
            return self._at_least(kind, 1, *arguments)
        if quantifier == "AllValuesFrom":
            return negation(self._at_least(kind, 1, arguments[0], (kind + "ComplementOf", arguments[1])))
        count, name, *qualified = arguments
        filler = qualified[0] if qualified else v.THING if kind == "Object" else v.RDFS + "Literal"
        enough = quantifier == "MaxCardinality" or self._at_least(kind, count, name, filler)
        too_many = quantifier != "MinCardinality" and self._at_least(kind, count + 1, name, filler)
        return conjunction((enough, negation(too_many)))

    def _at_least(self, kind: str, least: int, name: Expression, filler: Expression) -> Formula:
        if least == 0:
            return True
        if kind == "Data":
            return self.of(Value(least, name, filler))
        formula = self.formula(filler)
        return formula is not False and self.of(Count(least, role_of(name), formula, filler))
