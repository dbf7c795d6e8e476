"""The evidence on a draft's tokens, from the main model's logits."""

import unicodedata
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

PUNCTUATION = -1  # the group of tokens that spell nothing else
UNFINISHED = "\ufffd"  # what a part of a character's bytes decodes to


def token_probability(logits: Tensor, tokens: Tensor) -> Tensor:
    """The probability of each token as it stands."""
    return logits.softmax(-1).gather(1, tokens[:, None])[:, 0]


def token_details(logits: Tensor, tokens: Tensor) -> Tensor:
    """[tokens, 3]: each one's probability as it stands, that of the best token in its place, and the entropy there."""
    probabilities = logits.softmax(-1)
    return _details(probabilities.gather(1, tokens[:, None])[:, 0], probabilities)


def _details(own: Tensor, probabilities: Tensor) -> Tensor:
    best = probabilities.amax(-1).clamp_(max=1).maximum(own)
    return torch.stack([own, best, torch.special.entr(probabilities).sum(-1)], 1)


def merge_tokens(logits: Tensor, tokens: tuple[int, ...]) -> None:
    """Give the first of these tokens the probability of them all, in place."""
    first, *others = tokens
    for other in others:
        logits[:, first] = torch.logaddexp(logits[:, first], logits[:, other])
        logits[:, other] = -torch.inf


def folded(spelling: str) -> str:
    """Without case and punctuation."""
    return "".join(letter for letter in spelling.casefold() if not unicodedata.category(letter).startswith("P"))


def recased(drafts: list[str], tokenizer: Any) -> list[str]:
    """Drafts without case, with each word in the case that takes fewer tokens.

    A model that knows "Holmes" as one token expects neither "hol" nor "Hol", so folding alone would punish the name.
    """
    words = list({word for draft in drafts for word in draft.lower().split()})
    if not words:
        return drafts
    lower = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    capital = tokenizer([f" {word.capitalize()}" for word in words], add_special_tokens=False)["input_ids"]
    spellings = {
        word: word.capitalize() if len(as_capital) < len(as_lower) else word
        for word, as_lower, as_capital in zip(words, lower, capital, strict=True)
    }
    return [
        " ".join(spellings[word] for word in draft.lower().split()) if draft.isupper() or draft.islower() else draft
        for draft in drafts
    ]


class FoldedProbability:
    """For a draft that lacks the case and punctuation that the main model writes.

    A token scores the probability of all tokens that spell the same without them, given that no punctuation comes next.
    """

    def __init__(self, tokenizer: Any) -> None:
        self._groups = spelling_groups(tokenizer)

    def __call__(self, logits: Tensor, tokens: Tensor) -> Tensor:
        groups = self._groups_for(logits)
        wanted = groups[tokens]
        probabilities = logits.masked_fill(groups == PUNCTUATION, -torch.inf).softmax(-1)
        scores = probabilities.mul_(groups == wanted[:, None]).sum(-1).clamp_(max=1)
        return scores.masked_fill_(wanted == PUNCTUATION, 1)

    def details(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """As `token_details`, with each group of tokens as one."""
        groups = self._groups_for(logits)
        probabilities = logits.masked_fill(groups == PUNCTUATION, -torch.inf).softmax(-1)
        by_group = torch.zeros_like(probabilities).index_add_(1, groups.clamp(min=0), probabilities)
        return _details(self(logits, tokens), by_group)

    def _groups_for(self, logits: Tensor) -> Tensor:
        """A head may have more labels than the tokenizer has tokens. Each of those is a group of its own."""
        known, labels = len(self._groups), logits.shape[1]
        if known < labels or self._groups.device != logits.device:
            others = torch.arange(known, max(known, labels), device=logits.device)
            self._groups = torch.cat([self._groups.to(logits.device), others])
        return self._groups[:labels]


@lru_cache(maxsize=1)
def folded_probability(tokenizer: Any) -> FoldedProbability:
    """The rule for this tokenizer, kept because it spells the whole vocabulary."""
    return FoldedProbability(tokenizer)


@lru_cache(maxsize=2)  # the main model's and a drafter's
def spellings(tokenizer: Any) -> list[str | None]:
    """What each token writes, or None for a special one."""
    pieces = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    try:
        # After another piece, since some tokenizers drop the space before a text's first word.
        texts = [tokenizer.convert_tokens_to_string(["a", piece or ""])[1:] for piece in pieces]
        special = set(tokenizer.added_tokens_decoder)
    except NotImplementedError:  # mistral-common's, whose pieces are text already
        texts = pieces
        special = set(tokenizer.all_special_ids)
    return [None if token in special or pieces[token] is None else text for token, text in enumerate(texts)]


def spelling_groups(tokenizer: Any) -> Tensor:
    """For each token, the first token with its folded spelling."""
    first_with: dict[str, int] = {}
    groups = []
    for token, text in enumerate(spellings(tokenizer)):
        if text is None or UNFINISHED in text:
            groups.append(token)
        elif (spelling := folded(text)).strip():
            groups.append(first_with.setdefault(spelling, token))
        else:
            groups.append(PUNCTUATION)
    return torch.tensor(groups)
