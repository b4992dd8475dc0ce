"""How far raters agree."""

import numpy as np

from toxaudit.stats.design import Design
from toxaudit.stats.estimates import Undefined
from toxaudit.stats.statistic import Statistic


def krippendorff_alpha(
    design: Design, positions: np.ndarray, ratings: np.ndarray, yes: np.ndarray
) -> Statistic | Undefined:
    """For two classes, from each unit's number of ratings and how many say yes (Krippendorff 2011).

    alpha = 1 - (n - 1) D / (Y N), where D sums y (m - y) / (m - 1) over the units with m > 1 ratings, of which y say
    yes. Those units have n ratings in all: Y say yes, and N no.
    """
    paired = ratings > 1
    positions, m, y = positions[paired], ratings[paired], yes[paired]
    if not len(positions):
        return Undefined("no comment has two ratings")
    weights = design.weights[positions] / design.weights[positions].mean()
    n, says_yes, says_no = weights @ m, weights @ y, weights @ (m - y)
    if not says_yes or not says_no:
        return Undefined("every rating is the same")
    disagreement = y * (m - y) / (m - 1) * (n - 1) / (says_yes * says_no)
    value = 1 - float(weights @ disagreement)
    influence = -weights * (disagreement + (1 - value) * (m / n - y / says_yes - (m - y) / says_no))
    # Alpha rests on the rarer answer. The unseen comment is an even split, or unanimous for that answer.
    rarer = y if says_yes < says_no else m - y
    unseen = float(m.mean() * (weights**2).mean())
    share = unseen / (min(says_yes, says_no) + unseen)
    return Statistic(design, value, positions, influence, positions[rarer > 0], share, 0.5, 1 - value, (-1, 1))
