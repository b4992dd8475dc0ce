"""Reading the toxic score out of someone else's Hugging Face classifier."""

import re
from pathlib import Path

from toxaudit.errors import UserError, listed
from toxaudit.scoring.encoders.hub import load_classifier
from toxaudit.scoring.encoders.scorer import READING, EncoderScorer, token_limit
from toxaudit.scoring.encoders.tokens import Reading

TOXIC_NAMES = ("hate", "hateful", "offensive", "abusive")
ABUSE = re.compile("toxic|hate|offens|abus|insult|threat|racis|sexis|harass|obscen")
NEGATED = re.compile("no|in(?=offens)")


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
    outputs, problem = toxic_outputs(names, toxic_output), model.config.problem_type
    regression = problem == "regression" and not multi_label
    sigmoid = not regression and (multi_label or len(names) == 1 or problem == "multi_label_classification")
    if not (sigmoid or regression) and len(outputs) == len(names):
        raise UserError(f"Every label is named as toxic. Give --toxic-output only some of: {listed(names, 30)}.")
    chosen = outputs[0] if len(outputs) == 1 else outputs
    reading = Reading(
        max_tokens=token_limit(model, tokenizer), toxic_output=chosen, sigmoid=sigmoid, regression=regression
    )
    return EncoderScorer(model, tokenizer, reading), _understood(names, outputs, reading)


def _understood(names: list[str], outputs: list[int], reading: Reading) -> str:
    which = " and ".join(f"'{names[at]}'" for at in outputs)
    if len(outputs) > 1:
        which = f"{which}, {'whichever is highest' if reading.sigmoid or reading.regression else 'added up'}"
    if reading.regression:
        return f"the score is the output {which}, as it is, since the model is a regression."
    how = "a sigmoid" if reading.sigmoid else f"a softmax over {listed(names)} (--multi-label if they are independent)"
    return f"the score is the output {which}, through {how}."


def toxic_outputs(names: list[str], chosen: str | None) -> list[int]:
    lowered = [name.lower() for name in names]
    if chosen:
        wanted = [chosen.lower()] if chosen.lower() in lowered else [each.strip().lower() for each in chosen.split(",")]
    else:
        wanted = _plainly_toxic(lowered)
    if not wanted or not set(wanted) <= set(lowered):
        raise UserError(
            f"Say which of the model's outputs mean toxic, one or several, with --toxic-output: {listed(names, 30)}."
        )
    return sorted(set(map(lowered.index, wanted)))


def _plainly_toxic(names: list[str]) -> list[str]:
    """An overall output, or the only one that names any kind of abuse."""
    if len(names) == 1:
        return names
    if overall := sorted({"toxic", "toxicity"} & set(names)):
        return overall[:1]
    abusive = [name for name in names if ABUSE.search(name) and not NEGATED.match(name)]
    return abusive if len(abusive) == 1 and abusive[0] in TOXIC_NAMES else []
