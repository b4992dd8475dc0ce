"""SS-BERT's token with the sampling-and-occlusion penalty. Zhao et al. 2021."""

from toxaudit.models.methods.soc import SamplingAndOcclusion
from toxaudit.models.methods.ss import SubjectivitySensitive


class SubjectivityAndOcclusion(SamplingAndOcclusion, SubjectivitySensitive):
    uses = (*SamplingAndOcclusion.uses, *SubjectivitySensitive.uses)


METHOD = SubjectivityAndOcclusion
