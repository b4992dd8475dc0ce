"""Training and scoring against transformers' Trainer and pipeline, on Stormfront text.

Usage: python -m benchmarks.model_speed STORMFRONT.csv training|scoring|quality [--encoder ID]
Each training runs in a process of its own, so that none inherits another's memory or precision.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from sklearn.metrics import roc_auc_score

from toxaudit.data.columns import Columns
from toxaudit.data.dataset import build_dataset
from toxaudit.data.tables import read_table
from toxaudit.scoring.encoders import hardware
from toxaudit.scoring.encoders.hub import load_classifier
from toxaudit.scoring.encoders.int8 import quantise
from toxaudit.text.terms import load_lexicon
from toxaudit.training.cost import Meter
from toxaudit.training.loop import Loop
from toxaudit.training.methods.plain import Plain
from toxaudit.training.settings import Settings
from toxaudit.training.task import Examples, Task

BATCH, TOKENS, SCORED, SEEDS = 32, 128, 640, 3


def examples(path: Path) -> dict[str, Examples]:
    data = build_dataset(read_table(path), Columns(), split_shares=Settings().split)
    parts = data.rows.assign(text=data.text).sample(frac=1, random_state=0).groupby("split")
    return {str(name): Examples(list(x["text"]), x["label"].to_numpy(), np.zeros(len(x), bool)) for name, x in parts}


def our_method(data: dict[str, Examples], encoder: str, seed: int = 0) -> Plain:
    settings = Settings(encoder=encoder, epochs=1, cleaning="none", learning_rate=1e-4)
    return Plain(Task(data["train"], data["validation"], settings, load_lexicon("paper"), seed))


def useful_flops(loop: Loop) -> float:
    """A forward pass over the mean comment: two operations for each token and weight outside the embeddings."""
    return 2 * loop.train.lengths.mean() * loop.network.model.num_parameters(exclude_embeddings=True)


def our_training(data: dict[str, Examples], encoder: str, precision: str, every: int) -> tuple[float, float, float]:
    """Comments a second, useful FLOP/s and peak GB, over every n-th batch of an epoch in order of length."""
    os.environ["TOXAUDIT_PRECISION"] = precision
    method = our_method(data, encoder)
    loop = Loop(method.task, method, method.untrained())
    epoch = list(islice(loop.batches(), loop.steps_an_epoch))
    chosen = np.sort(np.argsort([loop.train.lengths[rows].sum() for rows in epoch])[every // 2 :: every])
    loop.step(epoch[0])
    with Meter() as meter:
        for at in chosen:
            loop.step(epoch[at])
    rate = sum(len(epoch[at]) for at in chosen) / meter.seconds
    return rate, 3 * rate * useful_flops(loop), meter.peak_bytes(loop.network.device.type) / 1e9


def trainer(data: Examples, encoder: str, precision: str, padding: str | bool, steps: int, seed: int = 0) -> Any:
    transformers.set_seed(seed)
    model, tokenizer = load_classifier(encoder)
    tokens = tokenizer(data.texts, truncation=True, max_length=TOKENS, padding=padding)
    rows = [
        {"input_ids": ids, "attention_mask": mask, "labels": int(label)}
        for ids, mask, label in zip(tokens["input_ids"], tokens["attention_mask"], data.labels, strict=True)
    ]
    arguments = transformers.TrainingArguments(
        tempfile.mkdtemp(),
        per_device_train_batch_size=BATCH,
        learning_rate=1e-4,
        weight_decay=0.01,
        warmup_steps=0.06,
        num_train_epochs=1,
        max_steps=steps,
        bf16=precision == "bf16",
        use_cpu=hardware.device().type == "cpu",
        save_strategy="no",
        disable_tqdm=True,
        seed=seed,
    )
    made = transformers.Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    made.remove_callback(transformers.PrinterCallback)
    return made


def trainer_rate(data: Examples, encoder: str, precision: str, padding: str | bool, steps: int) -> float:
    made, ends = trainer(data, encoder, precision, padding, steps + 1), []
    clock = transformers.TrainerCallback()
    clock.on_step_end = lambda *_, **__: ends.append(time.perf_counter())
    made.add_callback(clock)
    made.train()
    return BATCH * steps / (ends[-1] - ends[0])  # the first step warms up


def scoring(data: dict[str, Examples], encoder: str) -> None:
    method, texts = our_method(data, encoder), data["test"].texts[:SCORED]
    scorer = method.untrained()
    with Meter() as ours:
        probabilities = 1 / (1 + np.exp(-scorer.logits(texts)))
    with tempfile.TemporaryDirectory() as folder:
        scorer.save(Path(folder))
        pipeline = transformers.pipeline("text-classification", folder, top_k=None, batch_size=BATCH)
        with Meter() as theirs:
            replies = pipeline(texts, truncation=True, max_length=TOKENS)
    reference = [next(each["score"] for each in reply if each["label"] == "toxic") for reply in replies]
    flops = useful_flops(Loop(method.task, method, scorer)) * SCORED / ours.seconds
    print(
        f"pipeline: {SCORED / theirs.seconds:.1f} comments/s\n"
        f"scoring in fp32: {SCORED / ours.seconds:.1f} comments/s, {theirs.seconds / ours.seconds:.1f} times pipeline, "
        f"{flops / matmul_peak('fp32'):.0%} of peak, largest difference {np.abs(probabilities - reference).max():.1e}"
    )
    if hardware.has_fast_int8():
        quantise(scorer.network)
        with Meter() as fast:
            scorer.logits(texts)
        print(f"in int8: {SCORED / fast.seconds:.1f} comments/s, {theirs.seconds / fast.seconds:.1f} times pipeline")


def matmul_peak(precision: str) -> float:
    matrix = torch.randn(2048, 2048, device=hardware.device()).to(torch.bfloat16 if precision == "bf16" else None)
    seconds = []
    for _ in range(8):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        seconds.append(time.perf_counter() - started)
    return 2 * 2048**3 / min(seconds)


def our_auc(data: dict[str, Examples], encoder: str, seed: int) -> float:
    return roc_auc_score(data["test"].labels, our_method(data, encoder, seed).fit().scorer.logits(data["test"].texts))


def trainer_auc(data: dict[str, Examples], encoder: str, seed: int) -> float:
    made = trainer(data["train"], encoder, hardware.precision(), False, -1, seed)
    made.train()
    tokens = [made.processing_class(text, truncation=True, max_length=TOKENS) for text in data["test"].texts]
    logits = made.predict(tokens).predictions
    return roc_auc_score(data["test"].labels, logits[:, 1] - logits[:, 0])


def alone(job: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def training(data: dict[str, Examples], encoder: str) -> None:
    say = partial(print, flush=True)
    papers = alone(trainer_rate, data["train"], encoder, "fp32", "max_length", 3)
    say(f"the papers' way (fp32, padded to {TOKENS}): {papers:.1f} comments/s")
    for precision in dict.fromkeys(["fp32", hardware.precision()]):
        theirs = alone(trainer_rate, data["train"], encoder, precision, False, 12)
        rate, flops, gigabytes = alone(our_training, data, encoder, precision, 8 if precision == "fp32" else 3)
        say(
            f"training in {precision}: {rate:.1f} comments/s, {rate / papers:.1f} times the papers' way, "
            f"{rate / theirs:.1f} times Trainer ({theirs:.1f}), {flops / matmul_peak(precision):.0%} of peak, "
            f"{gigabytes:.1f} GB"
        )


def quality(data: dict[str, Examples], encoder: str) -> None:
    for name, job in (("toxaudit", our_auc), ("Trainer", trainer_auc)):
        aucs = [alone(job, data, encoder, seed) for seed in range(SEEDS)]
        print(f"{name}: test AUC {np.mean(aucs):.4f}, s.d. {np.std(aucs, ddof=1):.4f} over {SEEDS} seeds", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    measures = {measure.__name__: measure for measure in (training, scoring, quality)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--encoder")
    options = parser.parse_args()
    usual = hardware.CPU_ENCODER if options.measure == "quality" else hardware.GPU_ENCODER
    measures[options.measure](examples(options.data), options.encoder or usual)


if __name__ == "__main__":
    main()
