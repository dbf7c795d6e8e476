"""Granite's methods on one clip, as plainly as they can be written on stock transformers.

This is what `draftbench check` trusts, so it repeats on purpose what the front end, the prompt and the cascade do,
and calls none of them. transformers' own feature extractor needs torchaudio; its NumPy spectrogram stands in.
"""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from bench.config.choices import DraftHead, Fallback, Method
from bench.config.run import PLAIN_INSTRUCTION, RunConfig
from bench.records import SAMPLE_RATE, Route, Transcript
from bench.systems.granite.checkpoint import Checkpoint
from bench.systems.source import Source

CARD_SYSTEM_TURN = (
    "Knowledge Cutoff Date: April 2024.\nToday's Date: {date}.\n"
    "You are Granite, developed by IBM. You are a helpful AI assistant"
)


class Reference:
    """For one job's settings, with the model's own draft head if any."""

    def __init__(self, checkpoint: Checkpoint, tokenizer: Any, source: Source, config: RunConfig) -> None:
        self.model = checkpoint.model
        self.bpe_head = checkpoint.bpe_head or {}
        self.llm = checkpoint.text_model()
        self.tokenizer = tokenizer
        self.config = config
        stored = source.read_json("processor_config.json").get("audio_processor", {})
        stored |= source.read_json("preprocessor_config.json")
        self.mel = {"n_fft": 512, "win_length": 400, "hop_length": 160} | stored.get("melspec_kwargs", {}) | stored

    @torch.inference_mode()
    def transcribe(self, wave: np.ndarray) -> Transcript:
        """Lossless decoding has AR's text by definition."""
        if self.config.decoding.method in (Method.speculative, Method.ctc):
            return self._cascade(wave)
        text, segments = "", self.config.task.segments
        for segment in range(1, segments + 1):
            start = wave[: len(wave) * segment // segments]
            added = self._generate(self._encode(start)[0], start, answered=text, kept=[])
            text = f"{text} {added}".strip() if segments > 1 else added
        return Transcript(text, Route.ar)

    def _cascade(self, wave: np.ndarray) -> Transcript:
        decoding = self.config.decoding
        audio, last, middle = self._encode(wave)
        text, entropy = self._draft(last, middle)
        transcript = Transcript(text, Route.ctc, ctc_text=text, entropy=entropy)
        if decoding.ctc_threshold is None or decoding.confidence_threshold is None:
            return transcript
        phonetic = decoding.draft == DraftHead.char and any(ord(letter) > 255 for letter in text)
        if text and not phonetic and entropy <= decoding.ctc_threshold:
            transcript.route = Route.gate
            return transcript
        tokens = self.tokenizer.encode(text, add_special_tokens=False)
        kept: list[int] = []
        if 0 < len(tokens) <= 3 * len(audio) and decoding.confidence_threshold <= 1:
            tokens += [self.tokenizer.eos_token_id] if decoding.verify_end else []
            logits = self.llm(inputs_embeds=self._inputs(audio, "", tokens)["inputs_embeds"]).logits[0]
            scores = logits[-len(tokens) - 1 : -1].float().softmax(-1)[range(len(tokens)), tokens].tolist()
            transcript.probabilities, transcript.confidence = scores, min(scores)
            failing = [at for at, score in enumerate(scores) if score < decoding.confidence_threshold]
            if not failing:
                transcript.route = Route.verify
                return transcript
            kept = tokens[: failing[0]] if decoding.fallback == Fallback.resume else []
        transcript.text = self._generate(audio, wave, answered="", kept=kept)
        transcript.route = Route.fallback
        return transcript

    def _features(self, wave: np.ndarray) -> Tensor:
        fft, mels = self.mel["n_fft"], self.model.config.encoder_config.input_dim // 2
        mel = spectrogram(
            np.pad(wave, (0, max(0, fft // 2 + 1 - len(wave)))),
            window_function(self.mel["win_length"], "hann", frame_length=fft),
            frame_length=fft,
            hop_length=self.mel["hop_length"],
            power=2.0,
            mel_filters=mel_filter_bank(fft // 2 + 1, mels, 0, SAMPLE_RATE / 2, SAMPLE_RATE, mel_scale="htk"),
            log_mel="log10",
        ).T
        mel = np.maximum(mel, mel.max() - 8) / 4 + 1
        pairs = mel[: len(mel) // 2 * 2].reshape(1, -1, 2 * mels)
        return torch.from_numpy(pairs).to(self.model.device, self.model.dtype)

    def _encode(self, wave: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """The audio tokens, the last layer's states, and the middle layer's before self-conditioning."""
        encoder, middle = self.model.model.encoder, list[Tensor]()
        layer = encoder.layers[encoder.num_layers // 2 - 1]
        with layer.register_forward_hook(lambda _, __, out: middle.append(out[0].clone())):
            states = encoder(self._features(wave)).last_hidden_state
        return self.model.model.projector(states)[0], states[0, :, -encoder.config.hidden_dim :], middle[0]

    def _draft(self, last: Tensor, middle: Tensor) -> tuple[str, float]:
        out, is_bpe = self.model.model.encoder.out, self.config.decoding.draft == DraftHead.bpe
        if is_bpe:
            weights = (1 - out(middle).softmax(-1)[:, :1]).split(4)
            means = [(w * x).sum(0) / (w.sum() + 1e-8) for w, x in zip(weights, last.split(4), strict=True)]
            logits = F.linear(torch.stack(means), self.bpe_head["weight"], self.bpe_head["bias"])
        else:
            logits = out(last)
        labels = [label for label in logits.argmax(-1).unique_consecutive().tolist() if label]
        if is_bpe:
            text = self.tokenizer.decode([label - 1 for label in labels], skip_special_tokens=True)
        else:
            text = "".join(chr(label) if label < 256 else chr(label - 256 + ord("ァ")) for label in labels)
        return text.strip(), torch.distributions.Categorical(logits=logits.float()).entropy().max().item()

    def _chat(self) -> list[dict[str, str]]:
        task, plus = self.config.task, self.model.config.model_type == "granite_speech_plus"
        words = task.instruction.removeprefix("<|audio|>").strip()
        if task.keywords:
            trained = (
                "Can you transcribe the speech into a written format?" if plus else "transcribe the speech to text."
            )
            words = f"{trained if words == PLAIN_INSTRUCTION else words} Keywords: {', '.join(task.keywords)}"
        if task.spoken_language:
            words = f"The speech is in {task.spoken_language}. Transcribe it exactly; do not translate. {words}"
        chat = [{"role": "user", "content": f"<|audio|> {words}" if plus else f"<|audio|>{words}"}]
        system = self.config.model.system_prompt
        if system is None and (plus or self.model.config.has_lora_adapter):
            system = CARD_SYSTEM_TURN.format(date="December 19, 2024" if plus else "April 9, 2025")
        return [{"role": "system", "content": system}, *chat] if system else chat

    def _inputs(self, audio: Tensor, answered: str, tokens: list[int]) -> dict[str, Tensor]:
        """As the processor does it: the audio token is repeated in the text, and the whole is tokenized at once."""
        options = {"prefix_text": answered} if answered else {}
        text = self.tokenizer.apply_chat_template(self._chat(), tokenize=False, add_generation_prompt=True, **options)
        prompt = self.tokenizer(text.replace("<|audio|>", "<|audio|>" * len(audio)))["input_ids"]
        ids = torch.tensor([prompt + tokens], device=self.model.device)
        is_audio = ids == self.model.config.audio_token_id
        embedded = self.llm.get_input_embeddings()(ids.masked_fill(is_audio, 0))
        embedded[is_audio] = audio
        return {"input_ids": ids, "inputs_embeds": embedded, "attention_mask": torch.ones_like(ids)}

    def _generate(self, audio: Tensor, wave: np.ndarray, answered: str, kept: list[int]) -> str:
        decoding, inputs = self.config.decoding, self._inputs(audio, answered, kept)
        by_length = math.ceil(self.config.task.tokens_per_s * len(wave) / SAMPLE_RATE)
        output = self.llm.generate(
            **inputs,
            max_new_tokens=decoding.max_new_tokens or max(200, by_length),
            num_beams=decoding.num_beams,
            early_stopping=decoding.num_beams != 1,
            repetition_penalty=decoding.repetition_penalty,
            do_sample=False,
            eos_token_id=self.tokenizer.eos_token_id,
            pad_token_id=self.tokenizer.eos_token_id,
        )
        added = output[0, inputs["input_ids"].shape[1] :].tolist()
        return self.tokenizer.decode(kept + added, skip_special_tokens=True)
