"""The knowledge graph: regions, verdicts, explanations, SHACL and SPARQL."""
