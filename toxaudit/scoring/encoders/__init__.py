"""Internal: running Hugging Face encoders. These modules import torch."""
