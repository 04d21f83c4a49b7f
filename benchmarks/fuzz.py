#!/usr/bin/env python3
"""Feed each parser seeded mutations of a valid file: fuzz.py [COUNT] [SEED] [PARSER...].

A mutation must be read or refused with a message. Any other exception, or a hang, is printed with its input.
"""

import random
import re
import signal
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np

from kgseg.bridges.exceptions import Exceptions
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.naturalness.protection import read_protection
from kgseg.bridges.referee import Referee
from kgseg.cli.project import defaults
from kgseg.kg.graph import Graph
from kgseg.kg.grid import Grid
from kgseg.kg.querying.named_queries import find_query, named_queries
from kgseg.kg.shapes import load_shapes
from kgseg.kg.sparql import ask
from kgseg.kg.validation import validate
from kgseg.ontology.class_expressions import parse_class_expression
from kgseg.ontology.errors import InputError
from kgseg.ontology.imports import CATALOG, INSTALLED, read_catalog
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology

SAMPLES = Path(__file__).with_name("fuzz_samples")
HANG_SECONDS = 20
_TOKEN = re.compile(r"<[^<>\s]*>|[\w:.#-]+|\s+|.", re.DOTALL)
_AWKWARD = (
    *"\"'\\<>()[]{},;|=#@^?*/:-.&%~\n\r\t\0\ufeff\u2028é²٣",
    *("", "-1", "0", "1e999", "nan", "inf", "9" * 40, "9" * 5000, "x" * 5000, '"""', "^^", "_:b", "<>", "\\u0000"),
)


class HangError(BaseException):
    """Not an Exception, so that no parser can take it for its own."""


def mutated(text: str, chance: random.Random) -> bytes:
    tokens = _TOKEN.findall(text)
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        at = chance.randrange(len(tokens) + 1)
        stretch = tokens[at : at + chance.choice((1, 1, 2, 5, 20))]
        some = chance.choice([token for token in tokens if token.strip()] or [""])
        alike = chance.choice(
            [token for token in tokens if stretch and token[:1].isalpha() == stretch[0][:1].isalpha()] or [""]
        )
        awkward, repeated = chance.choice(_AWKWARD), stretch * chance.choice((2, 2, 100))
        changes = ([], [awkward], [awkward, *stretch], [some, *stretch], [alike, *stretch[1:]], repeated, stretch[::-1])
        tokens[at : at + len(stretch)] = chance.choice(changes)
    data = "".join(tokens).encode()
    at = chance.randrange(len(data) + 1)
    return chance.choices([data, data[:at], data[:at] + chance.randbytes(1) + data[at + 1 :]], [18, 1, 1])[0]


def parsers() -> dict[str, tuple[list[Path], Callable[[Path], object]]]:
    """The valid samples of each parser, and how the program reads such a file."""
    ontology = load_ontology("stockholm")
    referee = Referee(ontology, read_legend("stockholm", ontology))
    grid = Grid("a.tif", 6, 6, (2, 0, 670_000, 0, -2, 6_585_000), "EPSG:3006")
    review = referee.review([LabelMap(grid, np.random.default_rng(0).integers(5, size=(6, 6), dtype=np.int16))])
    scene, verdict, region_ids = review.scene, review.verdict, review.region_ids
    graph = Graph([grid], scene, ontology, verdict, region_ids.__getitem__)

    def read_project(path: Path) -> None:
        with chdir(path.parent):
            defaults()

    def read_labels(path: Path) -> None:
        if (protection := read_protection(path)).knows(grid):
            protection.polygons_on(grid)

    def read_axioms(path: Path) -> None:
        load_ontology(path, with_core=False)

    shapes = [*sorted((INSTALLED / "shapes").glob("*.ttl")), INSTALLED / "template" / "shapes.ttl"]
    return {
        "legend": ([SAMPLES / "legend.csv"], lambda path: read_legend(path, ontology)),
        "protected": ([SAMPLES / "protected.csv"], read_labels),
        "exceptions": (
            [SAMPLES / "exceptions.csv"],
            lambda path: Exceptions(path, scene, region_ids, [grid]).accept(verdict.findings),
        ),
        "project": ([SAMPLES / "kgseg.toml"], read_project),
        "catalog": ([INSTALLED / CATALOG], read_catalog),
        "functional": ([SAMPLES / "site.ofn"], read_axioms),
        "manchester": ([SAMPLES / "site.omn"], read_axioms),
        "owlxml": ([SAMPLES / "site.owx"], read_axioms),
        "turtle": ([SAMPLES / "site.ttl"], read_axioms),
        "dl": (
            [SAMPLES / "expression.txt"],
            lambda p: parse_class_expression(p.read_text("utf-8", "replace"), ontology),
        ),
        "sparql": ([SAMPLES / "query.rq", *named_queries().values()], lambda path: ask(graph, find_query(path)[0])),
        "shapes": (shapes, lambda path: validate(graph, load_shapes([path], ontology))),
    }


def fuzz(
    samples: list[Path], read: Callable[[Path], object], folder: Path, count: int, seed: int
) -> Iterator[tuple[str, bytes]]:
    """For each mutation: `read`, `refused`, or the traceback."""

    def give_up(*_: object) -> None:
        raise HangError

    signal.signal(signal.SIGALRM, give_up)
    read(samples[0])
    for number in range(count):
        sample = (chance := random.Random(f"{seed} {number}")).choice(samples)
        (path := folder / sample.name).write_bytes(data := mutated(sample.read_text(encoding="utf-8"), chance))
        signal.alarm(HANG_SECONDS)
        try:
            read(path)
            outcome = "read"
        except (InputError, OSError):  # The command line prints either as a message.
            outcome = "refused"
        except KeyboardInterrupt:
            raise
        except BaseException:  # A panic in Rust is no Exception either.
            outcome = traceback.format_exc(limit=-3)
        finally:
            signal.alarm(0)
        yield outcome, data


if __name__ == "__main__":
    count, seed = [*map(int, sys.argv[1:3]), *(1000, 0)[len(sys.argv) - 1 :]]
    faults = 0
    for name, parser in parsers().items():
        if name in (sys.argv[3:] or [name]):
            tally = Counter[str]()
            with tempfile.TemporaryDirectory() as scratch:
                for outcome, data in fuzz(*parser, Path(scratch), count, seed):
                    if outcome not in ("read", "refused"):
                        print(outcome[-1000:], data[:2000], sep="", end="\n\n")
                        outcome, faults = "FAULT", faults + 1
                    tally[outcome] += 1
            print(name, dict(tally), flush=True)
    sys.exit(bool(faults))
