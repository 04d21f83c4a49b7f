"""Tensors in, tensors out: segmenters, their training and their uncertainty."""
