"""Where the body of a SWRL rule certainly holds, by trying every binding and every value that a cut size could have."""

import operator
from fractions import Fraction
from itertools import product

from reference.generator import OC, SWRLB, variable

_BUILT_INS = {
    "greaterThan": operator.gt,
    "greaterThanOrEqual": operator.ge,
    "lessThan": operator.lt,
    "lessThanOrEqual": operator.le,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
}
# The built-ins are monotone, so the two ends of what a size could be stand for all of it.
_HUGE = 10**9


def matches(rule, x, regions, pairs, is_member):
    body = rule[1][1:]
    bindings = ({variable("x"): x, variable("y"): y} for y in range(len(regions)))
    return any(_holds(body, bound, regions, pairs, is_member) for bound in bindings)


def _holds(body, bound, regions, pairs, is_member):
    choices = {}
    for kind, predicate, *arguments in body:
        if kind == "ClassAtom" and not is_member(bound[arguments[0]], predicate):
            return False
        if kind == "ObjectPropertyAtom" and (bound[arguments[0]], bound[arguments[1]]) not in pairs[predicate]:
            return False
        if kind == "DataPropertyAtom":
            region, name = regions[bound[arguments[0]]], predicate.removeprefix(OC)
            if name not in region.values | region.bounds:
                return False
            ends = [region.values[name]] if name in region.values else [region.bounds[name], _HUGE]
            choices[arguments[1]] = [Fraction(str(end)) for end in ends]
    built_ins = [atom[1:] for atom in body if atom[0] == "BuiltInAtom"]
    return all(_computes(built_ins, dict(zip(choices, chosen, strict=True))) for chosen in product(*choices.values()))


def _computes(built_ins, values):
    def value(argument):
        return Fraction(argument.split('"')[1]) if isinstance(argument, str) else values[argument]

    for name, first, *rest in built_ins:
        function = _BUILT_INS[name.removeprefix(SWRLB)]
        if len(rest) == 2:
            values[first] = function(*map(value, rest))
        elif not function(value(first), value(*rest)):
            return False
    return True
