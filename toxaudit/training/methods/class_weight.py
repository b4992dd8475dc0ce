"""Each class gets the same total weight."""

import numpy as np

from toxaudit.training.methods.plain import Plain


def balancing_weights(cells: np.ndarray) -> np.ndarray:
    """N / (number of cells * rows in the row's cell)."""
    _, cell, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    return len(cells) / (len(sizes) * sizes[cell])


class ClassWeight(Plain):
    def row_weights(self) -> np.ndarray:
        return balancing_weights(self.task.train.labels)


METHOD = ClassWeight
