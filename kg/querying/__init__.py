"""The machinery behind `sparql`."""
