"""SS-BERT: a subjectivity token, attended only when the comment has an identity term. Zhao et al. 2021."""

from toxaudit.models.methods.class_weight import ClassWeight


class SubjectivitySensitive(ClassWeight):
    uses = (*ClassWeight.uses, "model_terms", "subjectivity", "mask_terms")
    token = "gated"


METHOD = SubjectivitySensitive
