"""`kgseg report`: a run or a model as one HTML file."""
