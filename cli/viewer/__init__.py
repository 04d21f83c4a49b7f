"""The web app of `kgseg serve`: the map page, its API and the SPARQL endpoint."""
