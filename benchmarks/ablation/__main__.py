"""The ablation: what each kind of feedback is worth, at equal steps, over several seeds.

KGSEG_DATA=... python benchmarks/ablation [dlrsd dubai towns] [--seeds 0 1 2] [--split val] [--results FILE]
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from arms import ARMS, TOWN_ARMS
from corpora import CORPORA
from scipy import stats
from trial import Trial


def measure(name, options, results):
    """Add to `results` whatever it lacks for one data set."""
    corpus = None
    for seed in options.seeds:
        trial = None
        for arm, (_, run) in _arms(name, options).items():
            if (key := _key(name, arm, seed, options)) in results:
                continue
            corpus = corpus or CORPORA[name]()
            trial = trial or Trial(corpus, seed, *options.steps, options.split)
            score = trial.score(run(trial))
            results[key] = [100 * score.accuracy, 100 * score.mean_iou, score.violations_per_1000]
            print(key, *(f"{figure:.2f}" for figure in results[key]), file=sys.stderr)
            if options.results:
                with options.results.open("a", encoding="utf-8") as file:
                    print(json.dumps([key, results[key]]), file=file)


def print_table(name, options, results):
    print(f"\n{name}\n\n| Second round | Accuracy | Gain in accuracy | Gain in mIoU | Violations per 1,000 |")
    print("| --- " * 5 + "|")
    control = np.array([results[_key(name, "control", seed, options)] for seed in options.seeds])
    for arm, (title, _) in _arms(name, options).items():
        figures = np.array([results[_key(name, arm, seed, options)] for seed in options.seeds])
        gains = ["", ""] if arm == "control" else [_interval(gain, "+") for gain in (figures - control).T[:2]]
        print(f"| {title} | {_interval(figures[:, 0])} | {' | '.join(gains)} | {_interval(figures[:, 2], digits=0)} |")
    print(f"\nThe control's mIoU is {_interval(control[:, 1])}.")


def _arms(name, options):
    arms = ARMS | (TOWN_ARMS if name == "towns" else {})
    return {arm: arms[arm] for arm in arms if arm in ("control", *(options.arms or arms))}


def _key(name, arm, seed, options):
    return f"{name} {options.split} {'+'.join(map(str, options.steps))} seed {seed} {arm}"


def _interval(values, sign="", digits=2):
    """The mean, and half the width of its 95% interval by Student's t."""
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else np.nan
    return f"{np.mean(values):{sign}.{digits}f} ± {half:.{digits}f}"


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("corpora", nargs="*", default=list(CORPORA), metavar="|".join(CORPORA))
parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
parser.add_argument("--steps", type=int, nargs=2, default=[300, 150], help="of the first round, and of the second")
parser.add_argument("--arms", nargs="+", choices=list(ARMS | TOWN_ARMS), help="by default, all")
parser.add_argument("--split", choices=["val", "test"], default="test", help="score val while trying things out")
parser.add_argument("--results", type=Path, help="keeps each figure as it comes, and supplies those that it has")
options = parser.parse_args()
kept = options.results.read_text("utf-8").splitlines() if options.results and options.results.exists() else []
results = dict(map(json.loads, kept))
for name in options.corpora:
    measure(name, options, results)
    print_table(name, options, results)
