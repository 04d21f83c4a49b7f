"""What section 2 of the design calls a finding, computed without kgseg: HermiT, shapely and brute force."""
