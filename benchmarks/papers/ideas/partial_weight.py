"""Halfway from `plain` to `group-weight`: the square root of its weights."""

import numpy as np

from toxaudit.training.methods.group_weight import GroupWeight


class PartialWeight(GroupWeight):
    def row_weights(self) -> np.ndarray:
        return np.sqrt(super().row_weights())


METHOD = PartialWeight
