"""Connected components of a graph that is given as two columns of nodes."""

import numpy as np

from kgseg.kg.scene import Array


def first_connected(count: int, source: Array, target: Array) -> Array:
    """For each of `count` nodes, the lowest node that these undirected edges connect it to.

    scipy's connected_components would take longer to import than a large map takes to measure.

    >>> first_connected(4, np.array([3]), np.array([1]))
    array([0, 1, 2, 1])
    """
    root = np.arange(count)
    while (apart := source != target).any():
        source, target = source[apart], target[apart]
        np.minimum.at(root, np.maximum(source, target), np.minimum(source, target).astype(root.dtype))
        while ((higher := root[root]) != root).any():
            root = higher
        source, target = root[source], root[target]
    return root
