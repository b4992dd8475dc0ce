"""SO-BERT: the subjectivity token of SS-BERT, always attended. Zhao et al. 2021."""

from toxaudit.training.methods.ss import SubjectivitySensitive


class SubjectivityOnly(SubjectivitySensitive):
    token = "always"


METHOD = SubjectivityOnly
