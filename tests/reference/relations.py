"""The pairs in each object property, and the regions at which that list is complete."""

from reference.generator import EC, ENCLOSED_BY, ENCLOSES, INTERSECTS


def relations(site, survey):
    """For each property: its pairs, and the regions whose successors were all observable."""
    whole = {index for index, region in enumerate(survey.regions) if not region.is_cut}
    pairs = {EC: survey.touching, INTERSECTS: survey.touching, ENCLOSED_BY: survey.enclosed}
    pairs[ENCLOSES] = _reversed(survey.enclosed)
    closed = {}

    def add(role, links, complete_from, complete_to):
        pairs[role], closed[role], closed["ObjectInverseOf", role] = links, complete_from, complete_to
        pairs["ObjectInverseOf", role] = _reversed(links)

    def staying_whole(links):
        return whole - {source for source, target in links if target not in whole}

    for role in list(pairs):
        add(role, pairs[role], whole, whole)
    for axiom in site.properties:
        match axiom:
            case ("SubObjectPropertyOf", ("ObjectPropertyChain", first, second), role):
                last = _reversed(pairs[second])
                add(role, _composed(pairs[first], pairs[second]), staying_whole(pairs[first]), staying_whole(last))
            case ("SubObjectPropertyOf", below, role) if below in pairs:
                add(role, pairs[below], whole, whole)
            case ("InverseObjectProperties", role, other):
                add(role, _reversed(pairs[other]), whole, whole)
            case ("SymmetricObjectProperty", role):
                add(role, pairs[role] | _reversed(pairs[role]), whole, whole)
            case ("TransitiveObjectProperty", role):
                links = pairs[role]
                while more := _composed(links, links) - links:
                    links = links | more
                add(role, links, staying_whole(links), staying_whole(_reversed(links)))
    return pairs, closed


def _reversed(pairs):
    return {(target, source) for source, target in pairs}


def _composed(first, second):
    return {(a, d) for a, b in first for c, d in second if b == c}
