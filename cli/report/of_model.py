"""What the report of a model says and shows. Its networks are not loaded."""

import io
import json
from pathlib import Path
from typing import Any

from PIL import Image

from kgseg.bridges.model_knowledge import EXAMPLES, read_knowledge, reading_model
from kgseg.bridges.views.themes import colored
from kgseg.kg.colors import CHANNEL_KEYS, Key
from kgseg.kg.storage.archives import read_arrays

_CURVES = {"accuracy": "Accuracy, %", "mean_iou": "Mean IoU, %", "violations_per_1000": "Violations per 1,000 regions"}
_LINES = {"validation": ("#1F5FBF", "o-"), "test": ("#D55E00", "s--")}


def model_facts(folder: Path) -> dict[str, Any]:
    with reading_model(folder):
        model, metrics = (json.loads((folder / f"{name}.json").read_bytes()) for name in ("model", "metrics"))
        ontology, legend = read_knowledge(folder)
        scores = {"validation": [done["validation"] for done in metrics["rounds"]], "test": metrics["test"]}
        scores = {split: rounds for split, rounds in scores.items() if rounds}
        classes = dict(enumerate(zip(legend.names, legend.colors, strict=True)))
        keys = {"prediction": classes, "shadow": CHANNEL_KEYS["shadow"], "elevation": CHANNEL_KEYS["elevation"]}
        own = [name for name in model["inputs"]["channels"] if name not in CHANNEL_KEYS]
        return {
            "own_channels": own,
            "model": model,
            "metrics": metrics,
            "ontology": Path(ontology.source).name,
            "scores": scores,
            "split": list(scores)[-1],
            "curves": _curves(scores),
            "keys": keys,
            "strips": _strips(folder / EXAMPLES, len(metrics["rounds"]), keys, own),
        }


def _curves(scores: dict[str, list[dict[str, Any]]]) -> Image.Image:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10.5, 2.9), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(1, len(_CURVES)), _CURVES.items(), strict=True):
        for split, rounds in scores.items():
            color, style = _LINES[split]
            values = [score[name] * (100 if title.endswith("%") else 1) for score in rounds]
            axes.plot(numbers := range(1, len(rounds) + 1), values, style, color=color, label=split)
        axes.set(title=title, xlabel="Round", xticks=numbers, xlim=(0.7, len(numbers) + 0.3))
        axes.set_ylim(bottom=max(axes.get_ylim()[0], 0))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#E4E7EC")
    figure.axes[0].legend(frameon=False)
    figure.savefig(png := io.BytesIO(), format="png", dpi=150)
    return Image.open(png)


def _strips(path: Path, rounds: int, keys: dict[str, Key], own: list[str]) -> list[dict[str, Any]]:
    """For each example: its image and truth, and for each round the prediction and the channels drawn from it."""
    if not (arrays := read_arrays(path)):
        return []

    def picture(name: str, key: Key) -> Image.Image | None:
        return Image.fromarray(colored(arrays[name], key)) if name in arrays else None

    def grey(name: str) -> Image.Image:
        low, high = min(arrays[name].min(), 0), max(arrays[name].max(), 0)
        return Image.fromarray((215 * (arrays[name].astype(float) - low) / (high - low or 1)).astype("uint8"))

    return [
        {
            "image": Image.fromarray(arrays[f"{example}/image"]).convert("RGB"),
            "truth": picture(f"{example}/truth", keys["prediction"]),
            "rounds": [
                {name: picture(f"{example}/{number}/{name}", key) for name, key in keys.items()}
                | {name: grey(f"{example}/{number}/{name}") for name in own}
                for number in range(1, rounds + 1)
            ],
        }
        for example in sorted({name.partition("/")[0] for name in arrays})
    ]
