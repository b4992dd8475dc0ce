"""Numbers as people read them. Rounding never turns a few into none, or nearly all into all."""

import numpy as np


def percent(share: float) -> str:
    if np.isnan(share):
        return "undefined"
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def about(count: float) -> str:
    """An estimated count, to three significant digits, or two when it is small."""
    return "undefined" if np.isnan(count) else f"{float(f'{count:.{2 + (count >= 100)}g}'):,.10g}"


def with_interval(value: float, low: float, high: float) -> str:
    if np.isnan(value):
        return "undefined"
    return f"{value:.3f}" if np.isnan(low) else f"{value:.3f} ({low:.3f} to {high:.3f})"
