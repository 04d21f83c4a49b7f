"""The knowledge, and the code that loads and checks ontologies."""
