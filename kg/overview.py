"""What a reader is told first of a run, in the viewer, the report and a notebook."""

from typing import Any

from kgseg.kg.explanation.evidence import summary_of
from kgseg.kg.plurals import counted
from kgseg.kg.run import Run
from kgseg.kg.scene import Array
from kgseg.kg.summary import summary
from kgseg.kg.verdict import Account, Finding
from kgseg.ontology.vocabulary import SEVERITIES


def headline(run: Run) -> str:
    """Such as `2,310 regions, 41 shadows: 12 violations, 3 warnings`."""
    facts = summary(run)
    counts = [counted(facts[key], key.removesuffix("s")) for key in ("regions", "features", "shadows") if facts[key]]
    results = [counted(count, severity) for severity, count in facts["findings"].items() if count]
    results += [f"{facts['accepted']:,} accepted"] * bool(facts["accepted"])
    maps = f" in {len(run.maps):,} maps" * (len(run.maps) > 1)
    return f"{', '.join(counts)}{maps}: {', '.join(results) or 'no findings'}"


def checks(run: Run) -> list[Account]:
    """The rules that a user wrote as checks or saw broken: the broken, worst first, then the undecided and the rest."""
    accounts = [account for account in run.verdict.accounts if account.is_check or account.broken]
    return sorted(accounts, key=_urgency)


def described(run: Run, finding: Finding, chances: Array | None) -> dict[str, Any]:
    """A finding's fields, a few words on its region and on the blamed one, and the chance that this one is wrong."""
    index = run.scene.map_index[finding.region - 1]
    return finding._asdict() | {
        "summary": summary_of(run.scene, run.ontology, finding.region - 1),
        "blame_summary": summary_of(run.scene, run.ontology, finding.blame - 1),
        "chance": None if chances is None else float(chances[finding.blame - 1]),
        "file": run.maps[index].name if run.is_folder and index >= 0 else "",
    }


def _urgency(account: Account) -> tuple[bool, bool, int, int, int]:
    is_settled = not (account.broken or account.undecided)
    return not account.broken, is_settled, SEVERITIES.index(account.severity), -account.broken, -account.checked
