"""`kgseg audit`: how often each axiom and shape holds on ground truth."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from kgseg.bridges.files.batches import MapFiles, find_masks, in_batches
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.files.own_tables import check_table, write_table
from kgseg.bridges.inspection import Inspector, load_referee
from kgseg.bridges.referee import Review
from kgseg.bridges.scenes.layers import Layer
from kgseg.kg.diagnosis import EXPECTED, CounterExample, Fault, diagnose
from kgseg.kg.geometry.ground import to_map
from kgseg.kg.verdict import Account
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend

_HEADER = ("rule", "severity", "fault", *(field.name.removesuffix("_name") for field in fields(CounterExample)))
_RuleKey = tuple[str, str, str]


@dataclass(frozen=True)
class RuleAudit:
    rule: str
    source: str
    severity: str
    # The regions on which the rule could be decided, those of them that break it, and the rest that it applies to.
    decided: int
    broken: int
    undecided: int
    holds: float | None
    fault: Fault
    why: str
    # Without accepted exceptions; those between the largest regions first.
    counter_examples: list[CounterExample]


@dataclass(frozen=True)
class Audit:
    maps: int
    regions: int
    # The rules most in doubt come first.
    rules: list[RuleAudit]
    warnings: list[str]


def audit(
    masks: Path | str,
    output: Path | None = None,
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
    min_confidence: float = EXPECTED["violation"],
) -> Audit:
    """Check a mask, a folder of masks or a data set. `output` is a CSV for all counter-examples."""
    if output:
        check_table(output, _HEADER)
    referee = load_referee(ontology, legend, shapes)
    inspector = Inspector(referee, accept, dsm, layers, min_overlap)
    source = MapFiles(Path(masks), find_masks(Path(masks), field), pixel_size, field, background)
    accounts: dict[_RuleKey, list[Account]] = defaultdict(list)
    examples: dict[_RuleKey, list[CounterExample]] = defaultdict(list)
    accepted, regions, warnings = Counter[_RuleKey](), 0, []
    for batch in in_batches(source.read(referee.legend)):
        review = inspector.review(batch)
        for account in review.verdict.accounts:
            accounts[account.rule, account.source, account.severity].append(account)
        for key, example in _counter_examples(review, batch, referee.legend, regions):
            examples[key].append(example)
        accepted.update((f.rule, f.source, f.severity) for f in review.verdict.findings if f.accepted)
        warnings += [*review.verdict.warnings, *(warning for mask in batch for warning in mask.warnings)]
        regions += review.scene.region_count

    expected, maps = EXPECTED | {"violation": min_confidence}, len(source.files)
    rules = [
        _audit_rule(parts, examples[key], accepted[key], maps, expected[parts[0].severity])
        for key, parts in accounts.items()
        if any(account.is_check or account.broken for account in parts)
    ]
    if not rules:
        raise InputError(
            "There is no rule to audit: OntoCity's core alone forbids nothing. Give --ontology or --shapes."
        )
    order = (Fault.RULE, Fault.UNCLEAR, Fault.LABELS, Fault.USUAL, Fault.NONE, Fault.UNTESTED)
    rules.sort(
        key=lambda rule: (order.index(rule.fault), v.SEVERITIES.index(rule.severity), rule.holds or 0, rule.rule)
    )
    if output:
        rows = ((r.rule, r.severity, r.fault, *astuple(example)) for r in rules for example in r.counter_examples)
        write_table(output, _HEADER, rows)
    return Audit(maps, regions, rules, list(dict.fromkeys(warnings)))


def _audit_rule(
    accounts: list[Account], examples: list[CounterExample], accepted: int, maps: int, expected: float
) -> RuleAudit:
    undecided = sum(account.undecided for account in accounts)
    broken = max(sum(account.broken for account in accounts) - accepted, 0)
    decided = sum(account.checked for account in accounts) - undecided
    fault, why = diagnose(examples, decided, maps, accounts[0].severity, expected)
    if all(account.never_fires for account in accounts):
        fault, why, decided = Fault.UNTESTED, accounts[0].never_fires, 0
    elif fault == Fault.UNTESTED and undecided:
        why = sum((Counter(account.why_undecided) for account in accounts), Counter[str]()).most_common(1)[0][0]
    elif broken and not examples:
        fault, why = Fault.UNCLEAR, "it is broken at nodes that are no regions"
    first, holds = accounts[0], 1 - broken / decided if decided else None
    examples = sorted(examples, key=lambda example: -example.smallest_party)
    return RuleAudit(first.rule, first.source, first.severity, decided, broken, undecided, holds, fault, why, examples)


def _counter_examples(
    review: Review, masks: list[LabelMap], legend: Legend, earlier_regions: int
) -> Iterator[tuple[_RuleKey, CounterExample]]:
    """Regions are numbered as `reason` would number them, through all batches."""
    scene = review.scene
    pixels = scene.values[v.PIXEL_COUNT]
    for finding in review.verdict.findings:
        parties = [party - 1 for party in (finding.region, *finding.others) if party <= scene.region_count]
        if finding.accepted or not parties:
            continue
        grid, (row, column) = masks[scene.map_index[parties[0]]].grid, scene.anchor[parties[0]].tolist()
        x, y = np.round(to_map(grid, np.array(column + 0.5), np.array(row + 0.5)), 8).tolist()
        yield (
            (finding.rule, finding.source, finding.severity),
            CounterExample(
                file=grid.name,
                region=parties[0] + 1 + earlier_regions,
                class_name=legend.names[scene.label[parties[0]]],
                x=x,
                y=y,
                row=row,
                column=column,
                pixels=int(pixels[parties[0]]),
                smallest_party=int(pixels[parties].min()),
                message=re.sub(r"\br(\d+)\b", lambda match: f"r{int(match[1]) + earlier_regions}", finding.message),
            ),
        )
