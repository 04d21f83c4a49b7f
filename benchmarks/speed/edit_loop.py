"""From an edit to an answer, beside the stock stack."""

import threading
import time

from sites import BENCHMARKS, GEOMETRY_QUERY, SIMPLE_QUERY
from timing import KGSEG, called, kgseg, median, running, table

# A save that comes while the last one is being reported would be timed from too early.
PAUSE_SECONDS = 0.5


def measure(bench):
    site, repeats = bench.site("loop", bench.labels), range(bench.repeats)
    fifty = site.first_run("--ontology", BENCHMARKS / "fifty_axioms.ttl")
    first = [(site.first_run(), site.query(GEOMETRY_QUERY)) for _ in repeats]
    stock, description = site.stock_stack(), site.description
    alone = {
        "The floor: reading, labelling and writing": median([site.floor() for _ in repeats]),
        "First run with fifty axioms": fifty,
        "A simple `query`": median([site.query(SIMPLE_QUERY) for _ in repeats]),
        "`explain`": median([kgseg("explain", site.run, region) for region in site.flagged(bench.repeats)]),
        "`--help`": median([kgseg("--help") for _ in repeats]),
    }
    again = [(site.after_edit(), site.query(GEOMETRY_QUERY)) for _ in repeats]
    compared = {"The stock stack": stock}
    for work, pairs in (("First run", first), ("After an axiom edit", again)):
        compared[work] = median([reasoning for reasoning, _ in pairs])
        compared[f"{work}, and a query for every house's polygon"] = median([one + other for one, other in pairs])
    compared["`--watch`, from save to findings"] = _watched(site, repeats)

    rows = [(work, cost.time, f"{stock.seconds / cost.seconds:.1f}", cost.memory) for work, cost in compared.items()]
    rows += [(work, cost.time, "", cost.memory) for work, cost in alone.items()]
    return f"{description}.\n\n" + table(("Work", "Seconds", "Times as fast", "Peak MiB"), rows)


def _watched(site, repeats):
    with running(*KGSEG, "reason", site.map, "-o", site.run, *site.rules, "--watch") as (process, whole):
        # Unread, the reports would fill the pipe.
        threading.Thread(target=process.stdout.read, daemon=True).start()

        def until_judged():
            next(line for line in process.stderr if line.startswith("Watching"))

        def one_save():
            site.edit()
            until_judged()

        until_judged()
        saves = []
        for _ in repeats:
            time.sleep(PAUSE_SECONDS)
            saves.append(called(one_save))
    return median(saves) + whole
