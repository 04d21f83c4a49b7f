"""Who is related to whom, under the ontology's subproperties, inverses, transitivity and chains."""

from collections.abc import Callable

import numpy as np

from kgseg.kg.distinct import distinct
from kgseg.kg.scene import Array, Mask, Scene
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Ontology
from kgseg.ontology.roles import Role, Roles, inverse

# A transitive property over contacts relates every region of a map to every other.
MAX_PAIRS = 20_000_000


class Relations:
    """`derived` holds pairs of rows (k x 2) that SWRL rules added to a property."""

    def __init__(self, ontology: Ontology, scene: Scene, derived: dict[str, Array] | None = None) -> None:
        self.roles = Roles(ontology)
        self._ontology, self._size = ontology, len(scene)
        self._stated = [(name, links.source, links.target) for name, links in scene.links.items()]
        self._stated += [(name, pairs[:, 0], pairs[:, 1]) for name, pairs in (derived or {}).items()]
        self._stated += [(name, np.arange(len(scene)), np.arange(len(scene))) for name in sorted(self.roles.reflexive)]
        self._direct: dict[object, tuple[Array, Array]] = {}

    def properties(self) -> list[str]:
        """The object properties that relate anything."""
        names = {*self._ontology.terms.get("ObjectProperty", ()), *(name for name, _, _ in self._stated)}
        return [name for name in sorted(names) if self.reaching((name, False), np.ones(self._size, bool)).any()]

    def direct(self, role: Role) -> tuple[Array, Array]:
        """The distinct pairs that hold without any chain, ordered by source."""
        below = self.roles.below(role)
        ends = {
            (index, is_back): (target, source) if is_back else (source, target)
            for index, (name, source, target) in enumerate(self._stated)
            for is_back in (False, True)
            if (name, is_back) in below
        }
        if (key := tuple(ends)) not in self._direct:
            self._direct[key] = self.distinct(list(ends.values()))
        return self._direct[key]

    def reaching(self, role: Role, targets: Mask) -> Mask:
        """Which rows have the role to one of the targets. No pair of a chain is ever listed."""
        return self._reaching(role, targets, frozenset())

    def related(self, role: Role, row: int) -> Array:
        """The rows to which one row has the role."""
        if self.roles.chains_into(role):
            return np.flatnonzero(self.reaching(inverse(role), np.arange(self._size) == row))
        source, target = self.direct(role)
        start, stop = np.searchsorted(source, (row, row + 1))
        return target[start:stop]

    def pairs(self, role: str | Role) -> tuple[Array, Array]:
        """Every pair in the relation, ordered by source."""
        role = (role, False) if isinstance(role, str) else role
        if not self.roles.chains_into(role):
            return self.direct(role)
        needed = {role}
        while more := {step for r in needed for steps in self.roles.chains_into(r) for step in steps} - needed:
            needed |= more
        found = {r: self.direct(r) for r in needed}
        while True:
            before = sum(len(source) for source, _ in found.values())
            for r in needed:
                chained = [self._composed([found[s] for s in steps], role) for steps in self.roles.chains_into(r)]
                found[r] = self.distinct([found[r], *chained])
            if sum(len(source) for source, _ in found.values()) == before:
                return found[role]

    def _reaching(self, role: Role, targets: Mask, entered: frozenset[Role]) -> Mask:
        source, target = self.direct(role)
        result = np.zeros(self._size, bool)
        result[source[targets[target]]] = True
        if role in entered:
            raise InputError(f"The chains of {self._ontology.name(role[0])} form a cycle, which OWL 2 DL forbids.")
        below = self.roles.below(role)
        for implied in sorted({implied for _, implied in self.roles.chains if implied in below}):
            result |= self._along_chains(implied, targets, entered | {role})
        return result

    def _along_chains(self, role: Role, targets: Mask, entered: frozenset[Role]) -> Mask:
        """OWL 2 lets a role recur only at one end of its own chain, so it reads `(before* core after*)+`."""
        same = {other for other in self.roles.below(role) if role in self.roles.below(other)}
        chains = [steps for steps, implied in self.roles.chains if implied in same]
        is_transitive = any(len(steps) == 2 and same.issuperset(steps) for steps in chains)
        chains = [steps for steps in chains if not (len(steps) == 2 and same.issuperset(steps))]
        after = [steps[1:] for steps in chains if steps[0] in same]
        before = [steps[:-1] for steps in chains if steps[-1] in same]
        cores = [steps for steps in chains if not same.intersection((steps[0], steps[-1]))]
        cores += [(implied,) for _, implied in self.roles.chains if implied in self.roles.below(role) - same]
        source, target = self.direct(role)

        def walk(paths: list[tuple[Role, ...]], ends: Mask) -> Mask:
            starts = np.zeros(self._size, bool)
            for path in paths:
                here = ends
                for step in reversed(path):
                    here = self._reaching(step, here, entered | same)
                starts |= here
            return starts

        def once(ends: Mask) -> Mask:
            ends = _closure(ends, lambda rows: walk(after, rows))
            starts = walk(cores, ends)
            starts[source[ends[target]]] = True
            return _closure(starts, lambda rows: walk(before, rows))

        return _closure(once(targets), once) if is_transitive else once(targets)

    def _composed(self, steps: list[tuple[Array, Array]], role: Role) -> tuple[Array, Array]:
        source, middle = steps[0]
        for next_source, next_target in steps[1:]:
            left, right = join(middle, next_source, f"The property {self._ontology.name(role[0])}")
            source, middle = self.distinct([(source[left], next_target[right])])
        return source, middle

    def distinct(self, groups: list[tuple[Array, Array]]) -> tuple[Array, Array]:
        codes = [source.astype(np.int64) * self._size + target for source, target in groups]
        return np.divmod(distinct(*codes), max(self._size, 1))


class TooManyPairsError(InputError):
    """A relation is too large to list."""


def join(keys: Array, ordered: Array, subject: str) -> tuple[Array, Array]:
    """Every pair of positions at which `keys` and the sorted array `ordered` hold the same value."""
    start, stop = np.searchsorted(ordered, keys), np.searchsorted(ordered, keys, side="right")
    counts = stop - start
    if counts.sum() > MAX_PAIRS:
        raise TooManyPairsError(
            f"{subject} relates more than {MAX_PAIRS:,} pairs. Use it in a class definition instead."
        )
    left = np.repeat(np.arange(len(keys)), counts)
    return left, np.arange(len(left)) - np.repeat(np.cumsum(counts) - counts - start, counts)


def _closure(rows: Mask, step: Callable[[Mask], Mask]) -> Mask:
    frontier = rows
    while (frontier := step(frontier) & ~rows).any():
        rows = rows | frontier
    return rows
