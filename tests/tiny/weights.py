"""Random weights under which every part of a model matters to what it says."""

from functools import partial

import numpy as np
import torch
from torch import nn

from tests.tiny.direct import request
from tools.speed.random_weights.vocabulary import SPOKEN

GAINS = {"q_proj": 3, "o_proj": 0.5, "down_proj": 0.5, "fc2": 0.5, "decoder_projector": 0.45}  # otherwise 1


def babble():
    """Eight seconds of noise whose loudness and colour change ten times a second, roughly as speech's do."""
    colour = nn.functional.interpolate(torch.randn(80, 1, 12), size=801, mode="linear")[:, 0]
    level = (colour + 1.4 * torch.randn(80, 1) - 3.3).exp() / torch.linspace(1, 40, 801)
    return torch.fft.irfft(torch.fft.rfft(torch.randn(80, 1600)) * level).flatten().clamp(-1, 1).numpy()


def randomize(model):
    """Leave no tensor at a value, such as a bias of zero or a scale of one, that would hide its being ignored."""
    for name, tensor in model.state_dict().items():
        if name.endswith("running_var"):
            tensor.uniform_(0.5, 2)
        elif name.endswith(("decoder.norm.weight", "language_model.norm.weight")):
            tensor.uniform_(-1.5, -0.5)  # a head that resembles the embeddings then shuns the word just said
        elif tensor.ndim == 1 and name.endswith("weight"):
            tensor.uniform_(0.5, 1.5)
        elif tensor.is_floating_point():
            tensor.normal_(0, 0.3 if tensor.ndim < 2 or "lstm" in name else 0.5)


def ignore(weight, direction):
    weight -= torch.outer(weight @ direction, direction) / (direction @ direction + 1e-6)


def standardize(gain, layer, args):
    """Centre and scale a layer's output. Plain random layers pile up a constant, which drowns the audio."""
    if isinstance(layer, nn.Linear):
        if layer.bias is None:
            ignore(layer.weight, args[0].flatten(0, -2).mean(0))
        channels = layer.weight @ args[0].flatten(0, -2).T
    else:
        channels = layer._conv_forward(args[0], layer.weight, None).transpose(0, 1).flatten(1)
    scale = gain / channels.std(1).mean()
    layer.weight *= scale
    if layer.bias is not None:
        layer.bias -= scale * channels.mean(1)


def calibrate(model, processor):
    """Run babble and random words through the model, fitting each layer on the way; then tune what the head says."""
    config, generation, steps = model.config, model.generation_config, 48
    head = model.joint.head if hasattr(model, "joint") else model.get_output_embeddings()
    tokenizer, words = processor.tokenizer, {piece.strip() for piece in SPOKEN}
    spoken = torch.tensor([tokenizer.decode([n]).strip() in words for n in range(len(tokenizer))])
    inputs = request(config.model_type, processor, [babble() for _ in range(8)])
    key = "input_ids" if "input_ids" in inputs else "decoder_input_ids"
    prompt = inputs[key] if key in inputs else torch.full((8, 1), generation.decoder_start_token_id)
    inputs[key] = torch.cat([prompt, spoken.expand(8, -1).float().multinomial(steps - 1)], 1)
    inputs.pop("mm_token_type_ids", None)
    inputs.pop("attention_mask" if key == "input_ids" else "audio_chunk_index", None)
    seen = []
    hooks = [head.register_forward_pre_hook(lambda _, args: seen.append(args[0][..., -steps:, :]))]
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d) and layer is not head:
            hooks.append(layer.register_forward_pre_hook(partial(standardize, GAINS.get(name.split(".")[-1], 1))))
    model(**inputs)
    for hook in hooks:
        hook.remove()

    states, ids = seen[0].flatten(0, -2), torch.arange(len(spoken))
    # Each word's row is set against the trace that saying it leaves, which keeps the model from repeating it for ever.
    echo = -model.decoder(ids[:, None])[:, 0] if hasattr(model, "joint") else model.get_input_embeddings()(ids)
    echo = nn.functional.normalize(echo - echo.mean(0)) * torch.where(spoken, 4, 1.2)[:, None]
    head.weight[ids] = echo + 0.1 * head.weight[ids]
    ignore(head.weight, states.mean(0))
    best = head(states)[:, : len(spoken)][:, spoken].amax(1)
    if hasattr(model, "joint"):
        blank, tdt = config.blank_token_id, config.model_type == "parakeet_tdt"
        head.bias[blank] += (best - head(states)[:, blank]).quantile(0.3 if tdt else 0.7)
        head.bias[blank + 1 : blank + 2] -= 0.5  # stock TDT would stay on a frame for ever, so duration 0 is rarer
        return
    ends, opening = np.atleast_1d(generation.eos_token_id), seen[0][:, 0].mean(0) - states.mean(0)
    for row in (head.weight[end] for end in ends):  # an end wins one step in 40, and hardly ever the first
        row -= opening * (row @ opening + 2 * (states @ row).std()) / (opening @ opening)
        row /= (states @ row / best).quantile(1 - 0.025 / len(ends))
