"""The device and precision to train on, and the encoder that suits them."""

import os
from functools import cache

import torch

from toxaudit.errors import unknown

GPU_ENCODER = "FacebookAI/roberta-base"
CPU_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PRECISIONS = ("fp32", "bf16", "fp16")


@cache
def gpu_problem() -> str:
    """A GPU can be older than any kernel in torch's wheel. It still counts as available, and fails on first use."""
    try:
        if torch.cuda.is_available():
            torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return f"This build of torch cannot use the GPU ({str(error).splitlines()[0]}), so the CPU is used."
    return ""


def device() -> torch.device:
    if torch.cuda.is_available() and not gpu_problem():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def precision() -> str:
    """Mixed precision only where the hardware does it natively. Emulated, it is slower than fp32."""
    if chosen := os.environ.get("TOXAUDIT_PRECISION"):
        if chosen not in PRECISIONS:
            raise unknown("TOXAUDIT_PRECISION", chosen, PRECISIONS)
        return chosen
    if device().type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    features = torch.cpu.get_capabilities()
    native = device().type == "cpu" and (features.get("avx512_bf16") or features.get("amx_bf16"))
    return "bf16" if native else "fp32"


def has_fast_int8() -> bool:
    return device().type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def default_encoder() -> str:
    return CPU_ENCODER if device().type == "cpu" else GPU_ENCODER
