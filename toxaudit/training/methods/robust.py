"""`plain`, with disguises undone before the tokenizer. The words that it knows are saved with the model."""

from toxaudit.scoring.encoders.tokens import Reading
from toxaudit.text.undisguise import common_words
from toxaudit.training.methods.plain import Plain


class Robust(Plain):
    def reading(self) -> Reading:
        reading = super().reading()
        words = common_words(map(reading.cleaned, self.task.train.texts))
        return reading.model_copy(update={"known_words": words})


METHOD = Robust
