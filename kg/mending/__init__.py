"""The search for labels that obey the rules, on columns alone."""
