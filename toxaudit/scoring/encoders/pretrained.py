"""Reading the toxic score out of someone else's Hugging Face classifier."""

from pathlib import Path

from toxaudit.errors import UserError, listed
from toxaudit.scoring.encoders.hub import load_classifier
from toxaudit.scoring.encoders.scorer import READING, EncoderScorer, token_limit
from toxaudit.scoring.encoders.tokens import Reading

TOXIC_NAMES = ("toxic", "toxicity", "hate", "hateful", "offensive", "abusive")


def pretrained_scorer(source: str, toxic_output: str | None, *, multi_label: bool) -> tuple[EncoderScorer, str]:
    """The scorer, and a sentence on how its output was understood."""
    if (Path(source) / READING).is_file():
        return EncoderScorer.load(Path(source)), "an exported toxaudit model, read as it was trained."
    (model, loading), tokenizer = load_classifier(source, output_loading_info=True)
    if loading["missing_keys"]:
        raise UserError(
            f"{source} has no trained classification head, so its scores would be random. "
            "To train one, give it to toxaudit train --encoder."
        )
    names = [str(model.config.id2label[at]) for at in range(model.config.num_labels)]
    output = toxic_index(names, toxic_output)
    sigmoid = multi_label or len(names) == 1 or model.config.problem_type == "multi_label_classification"
    reading = Reading(max_tokens=token_limit(model, tokenizer), toxic_output=output, sigmoid=sigmoid)
    how = "a sigmoid" if sigmoid else f"a softmax over {listed(names)} (--multi-label if they are independent)"
    return EncoderScorer(model, tokenizer, reading), f"the score is the output '{names[output]}', through {how}."


def toxic_index(names: list[str], chosen: str | None) -> int:
    lowered = [name.lower() for name in names]
    if len(names) == 1 and not chosen:
        return 0
    found = [name for name in ([chosen.lower()] if chosen else TOXIC_NAMES) if name in lowered]
    if len(found) == 1 or (found and found[0].startswith("toxic")):
        return lowered.index(found[0])
    raise UserError(f"Say which of the model's outputs means toxic with --toxic-output: {listed(names, 30)}.")
