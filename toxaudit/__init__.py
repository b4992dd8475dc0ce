"""toxaudit shows who a toxicity classifier hurts, how often, and how sure that is.

The Python API is what this module exports. Every submodule is internal and may change.
"""

from toxaudit.api import audit_frame, load_model

__all__ = ["audit_frame", "load_model"]
