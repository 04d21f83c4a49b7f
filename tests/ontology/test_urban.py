"""The `urban` site's rules against DLRSD's training masks, counted without the reasoner."""

import numpy as np
from PIL import Image
from skimage.measure import label

from kgseg.bridges.audit import audit
from kgseg.ontology import vocabulary as v
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology

PIXEL_AREA = 0.3048**2


def survey(labels, class_count):
    """The class, area and cut flag of each region, and the classes that it touches."""
    ids, count = label(labels + 1, connectivity=1, return_num=True)
    classes, touches = np.zeros(count + 1, int), np.zeros((count + 1, class_count), bool)
    classes[ids] = labels
    for a, b in (
        (ids[1:], ids[:-1]),
        (ids[:, 1:], ids[:, :-1]),
        (ids[1:, 1:], ids[:-1, :-1]),
        (ids[1:, :-1], ids[:-1, 1:]),
    ):
        one, other = a[a != b], b[a != b]
        touches[one, classes[other]] = touches[other, classes[one]] = True
    is_cut = np.isin(np.arange(count + 1), np.r_[ids[0], ids[-1], ids[:, 0], ids[:, -1]])
    return classes[1:], np.bincount(ids.ravel())[1:] * PIXEL_AREA, is_cut[1:], touches[1:]


def test_each_violation_level_rule_holds_on_98_percent_of_true_regions(data):
    ontology = load_ontology("urban")
    legend = read_legend("dlrsd", ontology)
    index = np.array([legend.values.get(value, -1) for value in range(256)])
    masks = (index[np.array(Image.open(path))] for path in (data / "dlrsd" / "train" / "masks").iterdir())
    classes, area, is_cut, touches = map(np.concatenate, zip(*(survey(mask, 8) for mask in masks), strict=True))

    def touching(filler):
        names = [filler] if isinstance(filler, str) else filler[1:]
        return touches[:, [legend.classes.index(name) for name in names]].any(axis=1)

    in_the_open = ~is_cut & (touches.sum(axis=1) == touching(v.OC + "PavedArea"))
    members = {iri: classes == index for index, iri in enumerate(legend.classes)}
    members[v.OC + "CarInTheOpen"] = members[v.OC + "Car"] & in_the_open
    shares, uncounted = {}, []
    for axiom in (axiom for axiom in ontology.axioms if axiom.label and not axiom.severity):
        _, subject, rule = axiom.expression
        match rule:
            case ("ObjectSomeValuesFrom", v.EC, filler):
                holds, observable = touching(filler), ~is_cut
            case ("ObjectComplementOf", ("ObjectSomeValuesFrom", v.EC, filler)):
                holds, observable = ~touching(filler), True
            case ("DataAllValuesFrom", v.AREA, (_, _, facet, limit)):
                is_minimum = facet == v.XSD + "minInclusive"
                holds, observable = (
                    (area >= float(limit[1]), ~is_cut) if is_minimum else (area <= float(limit[1]), True)
                )
            case _:
                uncounted.append(axiom.label)
                continue
        shares[axiom.label] = holds[observable & members[subject]].mean()
    assert len(shares) >= 12
    assert sorted(uncounted) == ["A ship is at least 1 m wide", "No building lies inside a vehicle"]
    assert {rule: share for rule, share in shares.items() if share < 0.98} == {}


def test_audit_finds_each_violation_level_rule_true_of_the_validation_masks(data):
    rules = audit(data / "dlrsd" / "val", legend="dlrsd", pixel_size=0.3048).rules
    assert min(rule.holds for rule in rules if rule.severity == "violation") >= 0.98
