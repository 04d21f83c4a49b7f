"""`kgseg repair`: the most probable labelling that obeys the axioms and shapes, as files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields, replace
from pathlib import Path

from kgseg.bridges.files.batches import MapFiles
from kgseg.bridges.files.maps import LabelMap, find_maps, read_map
from kgseg.bridges.files.own_tables import check_table, write_table
from kgseg.bridges.files.paths import split_layer
from kgseg.bridges.files.rasters import write_labels
from kgseg.bridges.files.tags import MODEL_TAG, REPAIR_TAG, read_tags
from kgseg.bridges.inspection import Inspector, load_referee
from kgseg.bridges.mending.drafts import Change
from kgseg.bridges.mending.repairer import Repair, Repairer
from kgseg.bridges.scenes.layers import Layer
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend

# Overruling this many pixels of this probability casts doubt on the rule.
_LARGE, _SURE = 100, 0.9
CHANGES = "changes.csv"
CHANGES_HEADER = tuple(field.name for field in fields(Change))


def repair(
    map_path: Path | str,
    output: Path | str,
    *,
    ontology: str | Path | None = None,
    legend: str | Path | None = None,
    shapes: Sequence[Path] = (),
    dsm: Path | None = None,
    layers: Sequence[Layer] = (),
    min_overlap: float = 0.0,
    accept: Path | None = None,
    pixel_size: float | None = None,
    field: str | None = None,
    background: str | None = None,
    warnings: str = "weigh",
    whole_regions: bool = False,
) -> Repair:
    """Write the repaired map, or a folder of them, and the list of changes where `changes_path` says."""
    map_path, output = Path(map_path), Path(output)
    targets = _targets(map_path, output, field)
    check_table(changes_path(map_path, output), CHANGES_HEADER)
    referee = load_referee(ontology, legend, shapes)
    if not referee.shapes.roots and all(axiom.is_core for axiom in referee.ontology.axioms):
        raise InputError(
            "There is no rule to obey: OntoCity's core alone forbids nothing. Give --ontology or --shapes."
        )
    repairer = Repairer(Inspector(referee, accept, dsm, layers, min_overlap), warnings, whole_regions)
    maps = _with_probabilities(MapFiles(map_path, list(targets), pixel_size, field, background), referee.legend)
    for repaired, (file, target) in zip(repairer.repaired(maps), targets.items(), strict=True):
        tags = {name: text for name, text in read_tags(file).items() if name == MODEL_TAG}
        write_labels(target, repaired.labels, repaired.grid, referee.legend, tags | {REPAIR_TAG: file.name})
    write_changes(changes_path(map_path, output), repairer.result)
    repairer.result.warnings += _doubts(repairer.result)
    return repairer.result


def changes_path(map_path: Path, output: Path) -> Path:
    return output / CHANGES if map_path.is_dir() else output.with_suffix(f".{CHANGES}")


def write_changes(path: Path, result: Repair) -> None:
    write_table(path, CHANGES_HEADER, map(astuple, result.changes))


def _doubts(result: Repair) -> Iterator[str]:
    """What suggests that a rule is at fault rather than the map."""
    whole = (change for change in result.changes if change.pixels == change.region_pixels >= _LARGE)
    for rule, count in Counter(change.rule for change in whole if (change.old_probability or 0) >= _SURE).most_common():
        yield f"'{rule}' overruled large regions that the network was sure of ({count:,}). Test it with `kgseg audit`."
    if left := result.violations[1]:
        yield f"No labelling was found without the violations that are left ({left:,}). `kgseg reason` lists them."


def _targets(map_path: Path, output: Path, field: str | None) -> dict[Path, Path]:
    """Where each map's repair goes. Only an earlier repair may be replaced, and never an input."""
    if not map_path.is_dir():
        if output.suffix.lower() not in (".tif", ".tiff"):
            raise InputError(f"The repaired map is a GeoTIFF, so -o {output} must end in .tif.")
        targets = {map_path: output}
    elif output.is_file() or map_path.resolve().is_relative_to(output.resolve()):
        raise InputError(f"{output} cannot take the repairs of the maps in {map_path}. Name a folder of their own.")
    else:
        files = [file for file in find_maps(map_path, field) if not file.resolve().is_relative_to(output.resolve())]
        targets = {file: output / file.relative_to(map_path).with_suffix(".tif") for file in files}
    inputs = {split_layer(file)[0].resolve() for file in targets}
    for target in targets.values():
        if target.resolve() in inputs:
            raise InputError(f"{target} is the map to be repaired, so it is left alone. Choose another -o.")
        if target.exists() and REPAIR_TAG not in read_tags(target):
            raise InputError(f"{target} exists and is no repair of kgseg's, so it is left alone. Choose another -o.")
    return targets


def _with_probabilities(source: MapFiles, legend: Legend) -> Iterator[LabelMap]:
    """The maps; a prediction comes with the probabilities that `predict` wrote for it."""
    for label_map, file in zip(source.read(legend), source.files, strict=True):
        model = read_tags(file).get(MODEL_TAG) if label_map.probabilities is None else None
        folders = file.absolute().parents if model else ()
        places = (folder / "probabilities" / file.absolute().relative_to(folder) for folder in folders)
        if found := next((place for place in places if read_tags(place).get(MODEL_TAG) == model), None):
            label_map = replace(label_map, probabilities=read_map(found, legend, onto=label_map.grid).probabilities)
        yield label_map
