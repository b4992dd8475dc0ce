"""Seeded, stratified splits that keep repeated texts, and each cluster, on one side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from toxaudit.errors import UserError

SPLIT_NAMES = ("train", "validation", "test")
SEED = 0
ROWS_A_LOT = 50_000
LARGEST_LINKED = 0.1  # of the rows


def text_codes(texts: pd.Series) -> np.ndarray:
    """One number for each distinct text, whatever its case and spacing."""
    return pd.factorize(_plain(texts), sort=True)[0]


def text_hashes(texts: pd.Series) -> np.ndarray:
    """The same, in little memory. Their order is arbitrary, so stored splits do not use them."""
    lots = (_plain(texts.iloc[at : at + ROWS_A_LOT]).to_numpy() for at in range(0, len(texts), ROWS_A_LOT))
    return np.concatenate([pd.util.hash_array(lot, categorize=False) for lot in lots])


def _plain(texts: pd.Series) -> pd.Series:
    # Splitting and joining is several times faster than a regular expression.
    words = pc.ascii_split_whitespace(pa.array(texts.str.lower().str.strip(), pa.large_string()))
    return pc.binary_join(words, pa.scalar(" ", pa.large_string())).to_pandas()


def cluster_numbers(rows: pd.DataFrame) -> np.ndarray | None:
    """None if the rows have no clusters. A row that names none is a cluster of its own."""
    if "cluster" not in rows:
        return None
    numbers = pd.factorize(rows["cluster"], sort=True)[0]
    return np.where(rows["cluster"] == "", len(rows) + np.arange(len(rows)), numbers)


def kept_together(texts: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
    """A key for each set of rows that share a text or a cluster, directly or through others.

    A stock reply such as "thanks" can link most clusters into one. Then only the clusters are kept together.
    """
    if clusters is None or not len(clusters):
        return texts
    from scipy.sparse import coo_array, csgraph  # late, since most runs have no clusters

    (_, text), (_, cluster) = (np.unique(each, return_inverse=True) for each in (texts, clusters))
    size = 2 * len(text)  # a node for each cluster, then for each text
    links = coo_array((np.ones(len(text)), (cluster, len(text) + text)), shape=(size, size))
    linked = csgraph.connected_components(links, directed=False)[1][cluster]
    largest = np.bincount(linked).max()
    return linked if largest <= max(LARGEST_LINKED * len(text), np.bincount(cluster).max()) else cluster


def partition(keys: np.ndarray, labels: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """The part that each row falls in. Rows with one key stay together, and each label keeps its share."""
    _, unit, size = np.unique(keys, return_inverse=True, return_counts=True)
    stratum = np.round(np.bincount(unit, np.nan_to_num(labels, nan=2)) / size)
    edges = np.cumsum(shares)[:-1] / np.sum(shares)
    shuffled = np.random.default_rng(SEED).permutation(len(size))
    part = np.zeros(len(size), dtype=int)
    for value in np.unique(stratum):
        units = shuffled[stratum[shuffled] == value]
        midpoints = (np.cumsum(size[units]) - size[units] / 2) / size[units].sum()
        part[units] = np.searchsorted(edges, midpoints, side="right")
    return part[unit]


def complete_split(rows: pd.DataFrame, texts: pd.Series, shares: Sequence[float], *, given: bool) -> pd.Series:
    """Each row's split. A file's own split is kept, and any part that it lacks is cut from its training rows."""
    split = rows["split"].copy() if given else pd.Series(np.where(rows["label"].isna(), "test", "train"))
    present = set(split) if given else set()
    wanted = [at for at, name in enumerate(SPLIT_NAMES) if name == "train" or name not in present]
    pool = (split == "train").to_numpy()
    keys = kept_together(text_codes(texts[pool]), cluster_numbers(rows[pool]))
    part = partition(keys, rows["label"].to_numpy()[pool], [shares[at] for at in wanted])
    split[pool] = np.array(SPLIT_NAMES)[wanted][part]
    return split


def split_by_time(rows: pd.DataFrame, texts: pd.Series, shares: Sequence[float], *, given: bool) -> pd.Series:
    """The earliest rows train and the latest test. Rows that stay together go where their first does."""
    if "time" not in rows:
        raise UserError("--split-by-time needs the times. Name their column with --time-column.")
    if given:
        raise UserError("The file has a split of its own. To use --split-by-time, add --split-column '(none)'.")
    labelled = rows["label"].notna().to_numpy()
    keys = kept_together(text_codes(texts[labelled]), cluster_numbers(rows[labelled]))
    first = rows["time"][labelled].fillna(0).groupby(keys).transform("min").to_numpy()  # with no time, a row trains
    cuts = np.quantile(first, np.cumsum(shares)[:-1] / np.sum(shares), method="inverted_cdf")
    split = pd.Series("test", rows.index)
    split[labelled] = np.array(SPLIT_NAMES)[np.searchsorted(cuts, first)]
    if split[labelled].nunique() < len(SPLIT_NAMES):
        raise UserError("The rows have too few different times to be cut in three. Leave out --split-by-time.")
    return split


def subsample(labels: np.ndarray, size: int) -> np.ndarray:
    """The positions of `size` rows, drawn so that each label keeps its share."""
    shuffled = np.random.default_rng(SEED).permutation(len(labels))
    by_label = shuffled[np.argsort(labels[shuffled], kind="stable")]
    return np.sort(by_label[np.linspace(0, len(labels) - 1, min(size, len(labels))).round().astype(int)])
