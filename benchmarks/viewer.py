"""How fast the viewer is on the benchmark scene, and how its endpoint bears a load.

python benchmarks/viewer.py scene RUN [--fine]    referee the scene; --fine has over 300,000 regions
python benchmarks/viewer.py page RUN              needs chromium
python benchmarks/viewer.py load RUN
"""

import argparse
import json
import random
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

BASELINE = Path(__file__).parent / "baseline"
sys.path += [str(BASELINE), str(BASELINE.parents[1] / "tests")]

from serving import RUNAWAY, serving  # noqa: E402

CLIENTS, QUERIES_IN_ALL, CLICKS = 8, 2000, 20
QUERIES = (
    "DESCRIBE run:r{}",
    "SELECT ?pixels {{ run:r{} oc:hasPixelCount ?pixels }}",
    "ASK {{ run:r{} a oc:Building }}",
    "SELECT ?rule {{ run:r{} oc:hasFinding/oc:brokenRule ?rule }}",
)
# The milliseconds from an action until a condition holds in a frame that has been drawn.
TIMED = """async () => {{
  const started = {start};
  {action};
  do await new Promise(requestAnimationFrame); while (!({condition}));
  await new Promise(setTimeout.bind(window));
  return performance.now() - started;
}}"""
IS_DRAWN = """document.querySelector("#findings li") && document.querySelector("img.leaflet-tile")
  && !document.querySelector(".leaflet-tile:not(.leaflet-tile-loaded)")"""
CLICK = """document.querySelector("#map").dispatchEvent(
  new MouseEvent("click", {{bubbles: true, clientX: {}, clientY: {}}}))"""
IS_ANSWERED = 'document.querySelector("#inspector h2")?.firstChild.data === location.hash.slice(1)'


def make_scene(run: Path, is_fine: bool) -> None:
    import scene

    from kgseg.bridges.reason import reason

    labels = scene.labels(4000, 0)
    scene.write(path := run.with_suffix(".tif"), np.tile(labels[::3, ::3], (3, 4)) if is_fine else labels)
    knowledge = {"ontology": BASELINE / "site.ttl", "legend": BASELINE / "legend.csv"}
    print(reason(path, run, shapes=[BASELINE / "shapes.ttl"], **knowledge))


def time_page(run: Path) -> None:
    """A server that has just started, and a browser with nothing cached."""
    from playwright.sync_api import sync_playwright

    with serving(run) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})

        def timed(action: str, condition: str, start: str = "performance.now()") -> float:
            return page.evaluate(TIMED.format(start=start, action=action, condition=condition))

        server.fetch("/api/status")
        page.goto(server.url, wait_until="commit")
        print(f"Usable, with every tile drawn: {timed('', IS_DRAWN, start='0'):,.0f} ms")
        chance, clicks, reasons = random.Random(0), [], []
        for _ in range(CLICKS):
            clicks.append(timed(CLICK.format(chance.randint(600, 1000), chance.randint(130, 680)), IS_ANSWERED))
            reasons.append(clicks[-1] + timed("", '!document.querySelector("#inspector .waiting")'))
        print(f"A click's facts: {spread(clicks)}")
        print(f"With Pellet's reasons: first {reasons[0]:,.0f} ms, then {spread(reasons[1:])}")
        chosen = timed('document.querySelectorAll(".rule")[1].click()', 'document.querySelector("#findings-head p")')
        print(f"Choosing a rule: {chosen:,.0f} ms")


def load_endpoint(run: Path) -> None:
    """One more client keeps a runaway going throughout."""
    with serving(run, "--time-limit", "10") as server, ThreadPoolExecutor(CLIENTS) as clients:
        regions = json.loads(server.fetch("/api/run").body)["regionCount"]

        def ask(number: int) -> tuple[int, float]:
            started = time.perf_counter()
            reply = server.query(QUERIES[number % len(QUERIES)].format(number % regions + 1))
            return reply.status, 1000 * (time.perf_counter() - started)

        started, runaways = time.perf_counter(), []
        asked = [clients.submit(ask, number) for number in range(QUERIES_IN_ALL)]
        asked[-1].add_done_callback(lambda _: print(f"Answered in {time.perf_counter() - started:.1f} s"))
        while not asked[-1].done():
            runaways.append(server.query(RUNAWAY).status)
        statuses, times = zip(*(future.result() for future in asked), strict=True)
    print(f"{len(statuses):,} queries, {sum(status != 200 for status in statuses)} errors: {spread(times)}")
    print(f"Runaways ended with: {runaways}")


def spread(times: list[float]) -> str:
    return f"median {np.median(times):,.0f} ms, longest {max(times):,.0f} ms"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("scene", "page", "load"))
    parser.add_argument("run", type=Path)
    parser.add_argument("--fine", action="store_true")
    arguments = parser.parse_args()
    if arguments.what == "scene":
        make_scene(arguments.run, arguments.fine)
    else:
        (time_page if arguments.what == "page" else load_endpoint)(arguments.run)
