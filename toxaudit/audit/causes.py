"""Which category's score is behind the wrongful flags of each group."""

import numpy as np
import pandas as pd

from toxaudit.audit.audit import Audit
from toxaudit.stats.means import Mean
from toxaudit.stats.sample import ALL, ANY

COLUMNS = ["model", "group", "category", "fpr", "low", "high", "n", "n_flagged", "n_flagged_by_it_alone"]


def has_causes(audit: Audit) -> bool:
    return (
        audit.data.labelled
        and audit.data.category == ANY
        and any(audit.run.model(name).by_category for name in audit.names)
    )


def causes_table(audit: Audit) -> pd.DataFrame:
    """Among the comments that are harmless in every category, the share that each category flags."""
    data, sample, rows = audit.data, audit.sample, []
    for point in audit.points:
        flags = {}
        for category in audit.run.model(point.model).by_category:
            own = point.within(category, data.segment)
            flags[category] = data.part(category, data.segment).scores(own).values[data.test_rows] >= own.threshold
        harmless = ~sample.toxic & ~np.isnan(data.raw(point.model)[data.test_rows])
        alone = np.sum(list(flags.values()), axis=0) == 1
        for group, members in {ALL: harmless, **sample.groups}.items():
            at = np.flatnonzero(members & harmless)
            for category, flagged in flags.items():
                share, counts = (
                    Mean.of_rows(sample.design, at, flagged[at]),
                    (flagged[at].sum(), (flagged & alone)[at].sum()),
                )
                rows.append((point.model, group, category, share.value, *share.bounds(), len(at), *counts))
    return pd.DataFrame(rows, columns=COLUMNS)
