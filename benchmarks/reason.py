"""Time `kgseg reason` beside the stock stack, as whole processes in one run: reason.py [SIZE] [SEED].

Run it on an idle machine. It fails if the two disagree on any count.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BASELINE = Path(__file__).parent / "baseline"
FIFTY = Path(__file__).parent / "fifty_axioms.ttl"
KGSEG = (sys.executable, "-m", "kgseg.cli")
REPEATS = 3
GEOMETRY_QUERY = "SELECT ?wkt { ?r a <https://example.org/site#House> ; geo:hasGeometry/geo:asWKT ?wkt }"
SIMPLE_QUERY = "SELECT (COUNT(?r) AS ?n) { ?r a oc:Building }"
# Each edit adds an axiom that no earlier run has seen.
EDIT = """
:Track rdfs:subClassOf [ a owl:Restriction ; owl:onProperty geo:rcc8ec ; owl:maxQualifiedCardinality {} ;
    owl:onClass oc:Road ] .
"""
STOCK_NAMES = {
    "house by water": "House SubClassOf not (rcc8ec some WaterArea)",
    "house by track": "House SubClassOf not (intersects some RailRoad)",
    "track by water": "Track SubClassOf not (intersects some WaterArea)",
    "house without access": "House SubClassOf rcc8ec some (VegetationArea or Road)",
    "house too small": "HouseSize (hasArea)",
}


def timed(*command):
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stdout


def median(measure):
    return statistics.median(measure(repeat) for repeat in range(REPEATS))


class Bench:
    def __init__(self, folder, size, seed):
        self.map, self.site, self.run = folder / "map.tif", folder / "site.ttl", folder / "run"
        timed(sys.executable, BASELINE / "scene.py", self.map, size, seed)
        shutil.copyfile(BASELINE / "site.ttl", self.site)
        self.edits = 0

    def command(self, site=None):
        files = ("--legend", BASELINE / "legend.csv", "--shapes", BASELINE / "shapes.ttl")
        return (*KGSEG, "reason", self.map, "-o", self.run, "--ontology", site or self.site, *files)

    def first(self, site=None):
        shutil.rmtree(self.run, ignore_errors=True)
        return timed(*self.command(site))[0]

    def query(self, text):
        return timed(*KGSEG, "query", self.run, text, "--format", "csv")[0]

    def edit(self):
        self.edits += 1
        self.site.write_text((BASELINE / "site.ttl").read_text() + EDIT.format(self.edits + 2))

    def again(self):
        self.edit()
        return timed(*self.command())[0]

    def watched(self):
        command = [*map(str, self.command()), "--watch"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:

            def until_judged():
                next(line for line in process.stderr if line.startswith("Watching"))

            def one_save(_):
                time.sleep(1)
                started = time.perf_counter()
                self.edit()
                until_judged()
                return time.perf_counter() - started

            until_judged()
            seconds = median(one_save)
            process.terminate()
        return seconds

    def broken(self):
        rules = json.loads((self.run / "summary.json").read_bytes())["rules"]
        counts = {rule["rule"]: rule["broken"] for rule in rules}
        return {name: counts[rule] for name, rule in STOCK_NAMES.items()}


def main(size=4000, seed=0):
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(folder := Path(name), size, seed)
        baseline, printed = timed(sys.executable, BASELINE / "stock_stack.py", bench.map, folder / "stock")
        stock = json.loads(printed)
        rows = {"First run, fifty axioms": median(lambda _: bench.first(FIFTY))}
        rows["First run"] = median(lambda _: bench.first())
        if bench.broken() != stock["broken"]:
            sys.exit(f"The counts differ: {bench.broken()} beside the stock stack's {stock['broken']}")
        rows["First run, and a query for every house's polygon"] = median(
            lambda _: bench.first() + bench.query(GEOMETRY_QUERY)
        )
        rows["After an axiom edit"] = median(lambda _: bench.again())
        rows["`--watch`, from save to findings"] = bench.watched()
        others = {
            "A simple `query`": median(lambda _: bench.query(SIMPLE_QUERY)),
            "`explain`": median(lambda repeat: timed(*KGSEG, "explain", bench.run, flagged(bench.run, repeat))[0]),
            "`--help`": median(lambda _: timed(*KGSEG, "--help")[0]),
        }
    print(f"{size} x {size}, seed {seed}: {stock['regions']:,} regions, {sum(stock['broken'].values()):,} findings\n")
    print("| Work | Seconds | Times as fast |\n| --- | --- | --- |")
    print(f"| The stock stack | {baseline:.1f} | |")
    for work, seconds in rows.items():
        print(f"| {work} | {seconds:.2f} | {baseline / seconds:.1f} |")
    for work, seconds in others.items():
        print(f"| {work} | {seconds:.2f} | |")


def flagged(run, position):
    return (run / "findings.csv").read_text(encoding="utf-8").splitlines()[1 + 10 * position].partition(",")[0]


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
