"""The speed yardstick: padded batches on stock transformers, as the leaderboard decodes.

`spec` does the published script's work (the end token is not verified, a rejected row is decoded again from
the start) with two favours: padded frames stay out of the draft and the gate, and decisions are read back
once a batch. `ar` is plain `model.generate`. It shares no code with the product, and is frozen so that
ratios against it stay comparable.
"""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSpeechSeq2Seq, AutoTokenizer, GraniteForCausalLM
from transformers.audio_utils import mel_filter_bank

INSTRUCTION = "<|audio|>can you transcribe the speech into a written format?"
MAX_NEW_TOKENS = 200


class Baseline:
    """A Granite Speech checkpoint. `ar` and `spec` give the route and the text of each clip of one batch."""

    def __init__(self, folder: Path, device: str) -> None:
        dtype = torch.bfloat16 if device == "cuda" else torch.float32
        self.device = device
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        filters = mel_filter_bank(257, 80, 0, 8000, 16_000, mel_scale="htk")
        self.filters = torch.from_numpy(filters).to(device, torch.float32)
        self.model = AutoModelForSpeechSeq2Seq.from_pretrained(folder, dtype=dtype).to(device).eval()
        with torch.device("meta"):
            self.llm = GraniteForCausalLM(self.model.config.text_config).eval()
        self.llm.model, self.llm.lm_head = self.model.model.language_model, self.model.lm_head
        chat = [{"role": "user", "content": INSTRUCTION}]
        self.prompt = self.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        self.before, self.after = (self.embed(self.ids(t)) for t in self.prompt.split("<|audio|>"))

    def ids(self, text: str) -> list[int]:
        """The text's tokens."""
        return self.tokenizer.encode(text, add_special_tokens=False)

    def embed(self, ids: list[int]) -> Tensor:
        """The tokens' embeddings."""
        return self.llm.model.embed_tokens(torch.tensor(ids, dtype=torch.long, device=self.device))

    def inputs(self, clips: list[np.ndarray]) -> dict[str, Tensor]:
        """What GraniteSpeechProcessor gives, without its need for torchaudio."""
        audio = pad_sequence([torch.from_numpy(clip) for clip in clips], batch_first=True).to(self.device)
        window = torch.hann_window(400, device=self.device)
        power = torch.stft(audio, 512, 160, 400, window, return_complex=True).abs().square()
        mel = (power.mT @ self.filters).clamp(min=1e-10).log10()
        mel = torch.maximum(mel, mel.amax((1, 2), keepdim=True) - 8) / 4 + 1
        sizes = [3 * math.ceil((len(clip) // 160 + 1) // 2 / 15) for clip in clips]
        texts = [self.prompt.replace("<|audio|>", "<|audio|>" * size) for size in sizes]
        inputs = self.tokenizer(texts, padding=True, padding_side="left", return_tensors="pt")
        inputs["input_features"] = mel[:, : mel.shape[1] // 2 * 2].reshape(len(clips), -1, 160)
        inputs["input_features_mask"] = torch.arange(max(sizes)) < torch.tensor(sizes)[:, None]
        return inputs.to(self.device)

    def search(self, beams: int) -> dict:
        """What `generate` is told."""
        return {
            "max_new_tokens": MAX_NEW_TOKENS, "num_beams": beams, "do_sample": False,
            "pad_token_id": self.tokenizer.pad_token_id, "eos_token_id": self.tokenizer.eos_token_id,
        } | ({"early_stopping": True} if beams > 1 else {})  # fmt: skip

    def pad(self, rows: list[Tensor], side: str) -> dict[str, Tensor]:
        """Rows of embeddings as a batch, with its mask."""
        ones = [torch.ones(len(row), dtype=torch.long) for row in rows]
        return {
            "inputs_embeds": pad_sequence(rows, batch_first=True, padding_side=side),
            "attention_mask": pad_sequence(ones, batch_first=True, padding_side=side).to(self.device),
        }

    def ar(self, clips: list[np.ndarray], beams: int) -> list[tuple[str, str]]:
        """Search for every clip."""
        inputs = self.inputs(clips)
        tokens = self.model.generate(**inputs, **self.search(beams))[:, inputs["input_ids"].shape[1] :]
        return [("ar", text) for text in self.tokenizer.batch_decode(tokens, skip_special_tokens=True)]

    def spec(self, clips: list[np.ndarray], beams: int, entropy: float, confidence: float) -> list[tuple[str, str]]:
        """Draft, gate at `entropy`, verify at `confidence`, and search for the rest."""
        encoder, projector = self.model.model.encoder, self.model.model.projector
        autocast = torch.autocast("cuda", torch.bfloat16, enabled=self.device == "cuda")
        features = self.inputs(clips)["input_features"]
        with autocast:
            states = encoder(features).last_hidden_state
            posteriors = encoder.out(states).float().softmax(-1)
        frames = torch.tensor([(len(clip) // 160 + 1) // 2 for clip in clips], device=self.device)
        real = torch.arange(states.shape[1], device=self.device) < frames[:, None]
        peaks = (torch.special.entr(posteriors).sum(-1) * real).amax(-1).tolist()
        paths = (posteriors.argmax(-1) * real).cpu()
        drafts = ["".join(chr(c) for c in p.unique_consecutive().tolist() if c).strip() for p in paths]
        results = [("gate", draft) for draft in drafts]
        unsure = [i for i, draft in enumerate(drafts) if not draft or peaks[i] > entropy]
        if not unsure:
            return results

        with autocast:
            audio = projector(states[unsure])
        sizes = [3 * math.ceil((len(clips[i]) // 320 + 1) / 15) for i in unsure]
        prompts = [torch.cat([self.before, a[:n], self.after]) for a, n in zip(audio, sizes, strict=True)]
        tokens = [self.ids(drafts[i]) for i in unsure]
        rows = [torch.cat([p, self.embed(t)]) for p, t in zip(prompts, tokens, strict=True)]
        spots = [(r, len(prompts[r]) - 1 + k, t) for r, ids in enumerate(tokens) for k, t in enumerate(ids)]
        row, column, token = torch.tensor(spots, dtype=torch.long, device=self.device).view(-1, 3).T
        with autocast:
            hidden = self.llm.model(**self.pad(rows, "right"), use_cache=False).last_hidden_state
            logits = self.llm.lm_head(hidden[row, column]) / self.llm.config.logits_scaling
        scores = logits.float().softmax(-1).gather(1, token[:, None]).flatten().cpu()
        failed = []
        for r, part in enumerate(scores.split([len(ids) for ids in tokens])):
            results[unsure[r]] = ("verify", drafts[unsure[r]])
            if not len(part) or part.min() < confidence:
                failed.append(r)
        if failed:
            output = self.llm.generate(**self.pad([prompts[r] for r in failed], "left"), **self.search(beams))
            for r, text in zip(failed, self.tokenizer.batch_decode(output, skip_special_tokens=True), strict=True):
                results[unsure[r]] = ("fallback", text)
        return results
