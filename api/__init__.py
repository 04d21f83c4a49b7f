"""Referee land-cover maps with an ontology. Each command of `kgseg` is a function here, imported on first use.

run = kgseg.reason("map.tif", "run", ontology="stockholm")
run.table("findings")
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec

    from kgseg.arrays import first_takes_arrays, second_takes_arrays, taking_arrays
    from kgseg.arrays import to_array as to_array
    from kgseg.arrays import to_dataset as to_dataset
    from kgseg.arrays import to_raster as to_raster
    from kgseg.bridges.audit import audit as _audit
    from kgseg.bridges.checkup import check_installation
    from kgseg.bridges.cne import Question as Question
    from kgseg.bridges.cne import cne as _cne
    from kgseg.bridges.cne import cne_of_map as _cne_of_map
    from kgseg.bridges.demo import demo as demo
    from kgseg.bridges.evaluate import evaluate as _evaluate
    from kgseg.bridges.learning.datasets import Source as Source
    from kgseg.bridges.learning.loop import Settings as Settings
    from kgseg.bridges.model import load_model as load_model
    from kgseg.bridges.naturalness.study import Sampling as Sampling
    from kgseg.bridges.predict import predict as _predict
    from kgseg.bridges.reason import Outcome
    from kgseg.bridges.reason import reason_and_compare as _reason_and_compare
    from kgseg.bridges.repair import repair as _repair
    from kgseg.bridges.scenes.layers import Layer as Layer
    from kgseg.bridges.starter import init_naturalness, init_project
    from kgseg.bridges.suggest import suggest as _suggest
    from kgseg.bridges.train import train as _train
    from kgseg.cli.report.page import write_report
    from kgseg.cli.viewer.server import serve as serve
    from kgseg.kg.check import check as check
    from kgseg.kg.dl import dl_query
    from kgseg.kg.explain import explain as explain
    from kgseg.kg.explanation.excerpt import export_neighbourhood as export_neighbourhood
    from kgseg.kg.exports import export_run
    from kgseg.kg.run import Run as Run
    from kgseg.kg.run import open_run as open_run
    from kgseg.kg.sparql import query as query
    from kgseg.ontology.errors import InputError as InputError

    _Options = ParamSpec("_Options")

    def _giving_its_run(command: Callable[_Options, Outcome]) -> Callable[_Options, Run]:
        """`reason` passes its options on, so they are those of `reason_and_compare`."""
        return lambda *arguments, **options: command(*arguments, **options).run

    __version__: str
    audit = first_takes_arrays(_audit)
    cne = second_takes_arrays(_cne)
    cne_of_map = first_takes_arrays(_cne_of_map)
    dl = dl_query
    doctor = check_installation
    evaluate = taking_arrays(_evaluate)
    export = export_run
    init = init_project
    init_cne = init_naturalness
    predict = second_takes_arrays(_predict)
    reason = first_takes_arrays(_giving_its_run(_reason_and_compare))
    reason_and_compare = first_takes_arrays(_reason_and_compare)
    repair = first_takes_arrays(_repair)
    report = write_report
    suggest = first_takes_arrays(_suggest)
    train = taking_arrays(_train)
else:
    _AS_THEY_ARE = {
        "InputError": "ontology.errors:InputError",
        "Layer": "bridges.scenes.layers:Layer",
        "Question": "bridges.cne:Question",
        "Run": "kg.run:Run",
        "Sampling": "bridges.naturalness.study:Sampling",
        "Settings": "bridges.learning.loop:Settings",
        "Source": "bridges.learning.datasets:Source",
        "check": "kg.check:check",
        "demo": "bridges.demo:demo",
        "dl": "kg.dl:dl_query",
        "doctor": "bridges.checkup:check_installation",
        "explain": "kg.explain:explain",
        "export": "kg.exports:export_run",
        "export_neighbourhood": "kg.explanation.excerpt:export_neighbourhood",
        "init": "bridges.starter:init_project",
        "init_cne": "bridges.starter:init_naturalness",
        "load_model": "bridges.model:load_model",
        "open_run": "kg.run:open_run",
        "query": "kg.sparql:query",
        "report": "cli.report.page:write_report",
        "serve": "cli.viewer.server:serve",
        "to_array": "arrays:to_array",
        "to_dataset": "arrays:to_dataset",
        "to_raster": "arrays:to_raster",
    }
    _TAKING_ARRAYS = {
        "audit": "bridges.audit:audit",
        "cne": "bridges.cne:cne",
        "cne_of_map": "bridges.cne:cne_of_map",
        "evaluate": "bridges.evaluate:evaluate",
        "predict": "bridges.predict:predict",
        "reason": "bridges.reason:reason",
        "reason_and_compare": "bridges.reason:reason_and_compare",
        "repair": "bridges.repair:repair",
        "suggest": "bridges.suggest:suggest",
        "train": "bridges.train:train",
    }
    __all__ = sorted(_AS_THEY_ARE | _TAKING_ARRAYS)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, _, attribute = (_AS_THEY_ARE | _TAKING_ARRAYS)[name].partition(":")
        found = getattr(import_module(f"{__name__}.{module}"), attribute)
        if name in _TAKING_ARRAYS:
            found = import_module(f"{__name__}.arrays").taking_arrays(found)
        globals()[name] = found
        return found

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
