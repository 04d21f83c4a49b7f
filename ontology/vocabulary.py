"""The core vocabulary: the only terms that Python knows by name."""

OC = "https://w3id.org/kgseg/ontocity#"
RUN = "https://w3id.org/kgseg/run#"
GEO = "http://www.opengis.net/ont/geosparql#"
SF = "http://www.opengis.net/ont/sf#"
OWL = "http://www.w3.org/2002/07/owl#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SH = "http://www.w3.org/ns/shacl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"

PREFIXES = {
    "oc": OC,
    "run": RUN,
    "clc": "https://w3id.org/kgseg/corine#",
    "nat": "https://w3id.org/kgseg/naturalness#",
    "geo": GEO,
    "geof": "http://www.opengis.net/def/function/geosparql/",
    "uom": "http://www.opengis.net/def/uom/OGC/1.0/",
    "sf": SF,
    "owl": OWL,
    "rdf": RDF,
    "rdfs": RDFS,
    "xsd": XSD,
    "sh": SH,
    "skos": SKOS,
    "prov": "http://www.w3.org/ns/prov#",
    "dcterms": "http://purl.org/dc/terms/",
}

THING = OWL + "Thing"
NOTHING = OWL + "Nothing"
LABEL = RDFS + "label"

REGION = OC + "Region"
SHADOW = OC + "Shadow"
CONTACT = OC + "Contact"
CITY_FEATURE = OC + "CityFeature"

EC = GEO + "rcc8ec"
DC = GEO + "rcc8dc"
OVERLAPS = tuple(GEO + "rcc8" + name for name in ("po", "eq", "tpp", "tppi", "ntpp", "ntppi"))
INTERSECTS = OC + "intersects"
ENCLOSED_BY = OC + "enclosedBy"
CAST_BY = OC + "castBy"
HAS_CONTACT = OC + "hasContact"
CONTACT_WITH = OC + "contactWith"

REGION_ID = OC + "regionId"
FEATURE_ID = OC + "featureId"
PIXEL_COUNT = OC + "hasPixelCount"
CERTAINTY = OC + "hasCertainty"
IS_CUT = OC + "isCut"
IS_PATCH_CUT = OC + "isPatchCut"
AREA = OC + "hasArea"
PATCH_AREA = OC + "hasPatchArea"
PERIMETER = OC + "hasPerimeter"
WIDTH = OC + "hasWidth"
LENGTH = OC + "hasLength"
ELONGATION = OC + "hasElongation"
COMPACTNESS = OC + "hasCompactness"
MEAN_HEIGHT = OC + "hasMeanHeight"
RELATIVE_ELEVATION = OC + "hasRelativeElevationValue"
SHARED_LENGTH = OC + "hasSharedLength"
OVERLAP_AREA = OC + "hasOverlapArea"
OVERLAP_FRACTION = OC + "hasOverlapFraction"

CONTACT_VALUES = (SHARED_LENGTH, OVERLAP_AREA, OVERLAP_FRACTION)
# What the visible part of a cut region says of the whole: a lower bound, or nothing.
SIZES = (PIXEL_COUNT, AREA, PATCH_AREA, PERIMETER, WIDTH, LENGTH, SHARED_LENGTH, OVERLAP_AREA)
PROPORTIONS = (ELONGATION, COMPACTNESS, OVERLAP_FRACTION)
MEASUREMENTS = (*SIZES, *PROPORTIONS, REGION_ID, CERTAINTY, MEAN_HEIGHT, RELATIVE_ELEVATION)

SUSPECT_REGION = OC + "SuspectRegion"
SEVERITY = OC + "severity"
# The values of oc:severity, worst first.
SEVERITIES = ("violation", "warning", "info")
COLOR = OC + "color"
ELEVATION_LEVEL = OC + "elevationLevel"
MINIMUM_HEIGHT = OC + "minimumHeight"
CANDIDATE_EXPLANATION = OC + "candidateExplanation"
