"""SS-BERT's token with the sampling-and-occlusion penalty. Zhao et al. 2021."""

from toxaudit.training.methods.soc import SamplingAndOcclusion
from toxaudit.training.methods.ss import SubjectivitySensitive


class SubjectivityAndOcclusion(SamplingAndOcclusion, SubjectivitySensitive):
    uses = (*SamplingAndOcclusion.uses, *SubjectivitySensitive.uses)
    revision = 1


METHOD = SubjectivityAndOcclusion
