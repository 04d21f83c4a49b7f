"""How runs and findings are printed."""

from collections import Counter
from typing import TYPE_CHECKING

from rich.text import Text

from kgseg.cli.console import out, print_table, warn
from kgseg.kg.plurals import counted

if TYPE_CHECKING:
    from kgseg.bridges.changes import Changes
    from kgseg.kg.run import Run
    from kgseg.kg.verdict import Finding

STYLES = {"violation": "bold red", "warning": "yellow", "info": "cyan"}
_RULES_SHOWN, _FINDINGS_SHOWN, _WARNINGS_SHOWN = 20, 5, 8


def print_run(run: "Run") -> None:
    """The counts, the rules that were broken or left undecided, and the worst findings."""
    from kgseg.kg import ranking
    from kgseg.kg.overview import headline
    from kgseg.kg.summary import summary

    facts = summary(run)
    out.print(headline(run), style="bold", soft_wrap=True)
    _print_rules(run)
    ranked = [finding for finding in ranking.ranked(run) if not finding.accepted]
    # The worst of each rule is shown before the second worst of any, or one common mistake would fill the list.
    firsts = {finding.rule: position for position, finding in reversed(list(enumerate(ranked)))}
    positions = list(dict.fromkeys([*sorted(firsts.values()), *range(len(ranked[:_FINDINGS_SHOWN]))]))
    shown = [ranked[position] for position in sorted(positions[:_FINDINGS_SHOWN])]
    chances = ranking.chances(run)
    for finding in shown:
        out.print()
        print_finding(run, finding)
        if chances is not None:
            out.print(f"  Chance that r{finding.blame} is wrong: {min(chances[finding.blame - 1], 0.99):.0%}")
    if explained := next((row for row in facts["suspects"] if row["explanations"]), None):
        out.print(
            f"\nSuspect regions {explained['relation']} {explained['neighbour']}: {explained['regions']:,}, "
            f"which {' or '.join(explained['explanations'])} would explain.",
            soft_wrap=True,
        )
    advice = f"   Try: kgseg explain {run.folder} {shown[0].region}" if shown else ""
    out.print(f"\nAll findings: {run.folder / 'findings.csv'}{advice}", soft_wrap=True)
    print_warnings(run)


def print_warnings(run: "Run") -> None:
    from kgseg.kg.summary import warnings

    lines = warnings(run)
    for line in lines[:_WARNINGS_SHOWN]:
        warn(line)
    if len(lines) > _WARNINGS_SHOWN:
        warn(f"{len(lines) - _WARNINGS_SHOWN} more are in {run.folder / 'summary.json'}.")


def print_finding(run: "Run", finding: "Finding") -> None:
    from kgseg.kg.explanation.evidence import summary_of

    place = f"  in {run.maps[run.scene.map_index[finding.region - 1]].name}" if run.is_folder else ""
    heading = f"r{finding.region}  {summary_of(run.scene, run.ontology, finding.region - 1)}{place}"
    out.print(Text.assemble(f"{heading:<58}  ", (finding.severity, STYLES[finding.severity])), soft_wrap=True)
    blame = f". Most likely wrong: r{finding.blame}" if finding.blame != finding.region else ""
    out.print(f"  {finding.message.rstrip('.') if blame else finding.message}{blame}\n  {finding.rule}", soft_wrap=True)


def print_changes(changes: "Changes", since: str) -> None:
    out.print(
        f"\nSince {since}: {len(changes.appeared):,} appeared, {len(changes.gone):,} went, "
        f"{changes.unchanged:,} unchanged",
        style="bold",
        soft_wrap=True,
    )
    for sign, style, findings in (("+", "red", changes.appeared), ("-", "green", changes.gone)):
        for rule, count in Counter(finding.rule for finding in findings).most_common():
            regions = [f"r{finding.region}" for finding in findings if finding.rule == rule][:_FINDINGS_SHOWN]
            listed = " ".join(regions) + " ..." * (count > len(regions))
            out.print(Text.assemble((f"  {sign}{count:,}", style), f"  {rule}  ({listed})"), soft_wrap=True)


def _print_rules(run: "Run") -> None:
    from kgseg.kg.overview import checks

    accounts = checks(run)
    notable = [account for account in accounts if account.broken or account.undecided]
    if notable:
        out.print()
        rows = [(a.rule, a.severity, a.checked, a.broken, a.undecided) for a in notable[:_RULES_SHOWN]]
        print_table(("Rule", "Severity", "Checked", "Broken", "Undecided"), rows, ("Checked", "Broken", "Undecided"))
    if len(notable) > _RULES_SHOWN:
        out.print(f"{len(notable) - _RULES_SHOWN} more are in {run.folder / 'summary.json'}.", soft_wrap=True)
    if reasons := sum((Counter(account.why_undecided) for account in notable), Counter[str]()):
        out.print("Undecided: " + "; ".join(f"{why} ({n:,})" for why, n in reasons.most_common()) + ".", soft_wrap=True)
    if holding := sum(
        account not in notable and account.checked > 0 and not account.never_fires for account in accounts
    ):
        out.print(f"{counted(holding, 'other rule' if notable else 'rule')} held everywhere.")
    if not accounts:
        warn("No rule was checked: OntoCity's core alone forbids nothing. Give --ontology or --shapes.")
