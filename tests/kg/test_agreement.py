"""The reasoner against an independent reference, on random maps and axioms.

KGSEG_PAIRS sets how many (map, axioms) pairs are drawn, and KGSEG_FIRST_SEED where they start.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

# The engine says less than the reference, and says so; or it reports a true clash at another of its regions;
# or it infers what the plain ABox entails, by a neighbour's rule that the reference sets aside for its part in a clash.
TOLERATED = (
    "verify decides more",
    "left undecided",
    "member left undecided",
    "found at another party",
    "found at a neighbour",
    "member by a doubted rule",
)


def test_every_region_is_judged_as_hermit_judges_its_abox():
    pairs, first_seed = os.environ.get("KGSEG_PAIRS", "48"), os.environ.get("KGSEG_FIRST_SEED", "0")
    command = [sys.executable, "-m", "reference.agreement", pairs, first_seed]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    print(report["seeds"], report["counts"])
    assert [difference for difference in report["differences"] if difference[0] not in TOLERATED] == []
    assert report["counts"]["inconsistent"] > 0 < report["counts"]["memberships"]
    assert len(report["differences"]) <= report["counts"]["regions"] // 50
