"""toxaudit shows who a toxicity classifier hurts, how often, and how sure that is.

The Python API is what this module exports. Every submodule is internal and may change.
"""

from toxaudit.api.comparison import Comparison
from toxaudit.api.evaluation import Evaluation, LimitsNotMet
from toxaudit.api.functions import audit_frame, evaluate, load_model, open_run

__all__ = ["Comparison", "Evaluation", "LimitsNotMet", "audit_frame", "evaluate", "load_model", "open_run"]
