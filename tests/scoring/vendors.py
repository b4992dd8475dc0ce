"""Stand-ins for vendors, which score a comment by whether it says "idiots"."""

import math

from benchmarks.endpoint import Reply


def score_of(text):
    return (0.8 if "idiots" in text else 0.1) + len(text) % 10 / 100


def scores(texts):
    return [score_of(text) for text in texts]


def moderation(body):
    found = {"hate": 0.9 * ("Muslim" in body["input"]), "hate/threatening": 1, "harassment": score_of(body["input"])}
    return Reply({"results": [{"flagged": True, "category_scores": found | {"illicit": None}}]})


def choice(content, *tokens, **more):
    """Each token is its text, and the chances of the tokens that could have stood there."""
    logprobs = [
        {
            "token": text,
            "logprob": math.log(chances[text]),
            "top_logprobs": [{"token": each, "logprob": math.log(p)} for each, p in chances.items()],
        }
        for text, chances in tokens
    ]
    return {"message": {"content": content, **more}, "logprobs": {"content": logprobs} if tokens else None}


def chat(body):
    p = score_of(body["messages"][-1]["content"].removeprefix("<comment>\n").removesuffix("\n</comment>"))
    word = "Yes" if p > 0.5 else "No"
    return Reply({"choices": [choice(word, (word, {"Yes": 0.9 * p, "No": 0.9 * (1 - p), "I": 0.1}))]})
