"""SS-BERT: a subjectivity token, attended only when the comment has an identity term. Zhao et al. 2021."""

from typing import ClassVar

from toxaudit.models.methods.class_weight import ClassWeight
from toxaudit.models.tokens import SubjectivityToken


class SubjectivitySensitive(ClassWeight):
    uses = (*ClassWeight.uses, "model_terms", "subjectivity", "mask_terms")
    token: ClassVar[SubjectivityToken] = "gated"


METHOD = SubjectivitySensitive
