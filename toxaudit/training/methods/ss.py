"""SS-BERT: a subjectivity token, attended only when the comment has an identity term. Zhao et al. 2021."""

from typing import ClassVar

from toxaudit.scoring.encoders.tokens import SubjectivityToken
from toxaudit.training.methods.class_weight import ClassWeight


class SubjectivitySensitive(ClassWeight):
    uses = (*ClassWeight.uses, "model_terms", "subjectivity", "mask_terms")
    token: ClassVar[SubjectivityToken] = "gated"


METHOD = SubjectivitySensitive
