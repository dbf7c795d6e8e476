"""Flash attention in Triton, in the forms that PyTorch's own kernel lacks.

Encoders need clips laid end to end, and a bias that depends on the query. Decoders need a cache whose slots beams and
prompts share, and cross-attention in which beams share a memory.
"""

import triton
import triton.language as tl


@triton.jit
def _absorb(
    scores: tl.tensor, v: tl.tensor, peak: tl.tensor, mass: tl.tensor, total: tl.tensor
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Add a tile of keys to a running softmax."""
    new_peak = tl.maximum(peak, tl.max(scores, 1))
    weights = tl.exp(scores - new_peak[:, None])
    fade = tl.exp(peak - new_peak)
    total = tl.dot(weights.to(v.dtype), v, total * fade[:, None], input_precision="ieee")
    return new_peak, mass * fade + tl.sum(weights, 1), total


@triton.jit(do_not_specialize=["frames"])
def within_blocks(
    qkv: tl.tensor, by_distance: tl.tensor, tiles: tl.tensor, out: tl.tensor, scale: float, frames: int,
    HEADS: tl.constexpr, DIM: tl.constexpr, CONTEXT: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
) -> None:  # fmt: skip
    """One head of one tile of queries. `by_distance` is each query's score for each distance to a key."""
    tile, head = tiles + 3 * tl.program_id(0), tl.program_id(1)
    start, size, first = tl.load(tile).to(tl.int64), tl.load(tile + 1), tl.load(tile + 2)
    WIDTH: tl.constexpr = HEADS * DIM
    query, key, channel = tl.arange(0, QUERIES)[:, None], tl.arange(0, KEYS), tl.arange(0, DIM)[None, :]
    block = qkv + start * 3 * WIDTH + head * DIM + channel
    real = first + query < size
    q = tl.load(block + (first + query) * 3 * WIDTH, real, 0.0)
    if by_distance is not None:
        # A step down is a step back in distance, so the bias is a slanted window on `by_distance`.
        by_place = by_distance + ((head * tl.cast(frames, tl.int64) + start) * 2 + 1) * CONTEXT - 1
        by_place += (first + query) * (2 * CONTEXT - 1)
    peak, mass = tl.full((QUERIES,), -float("inf"), tl.float32), tl.zeros((QUERIES,), tl.float32)
    total = tl.zeros((QUERIES, DIM), tl.float32)
    for first_key in range(0, size, KEYS):
        place = first_key + key
        k = tl.load(block + place[:, None] * 3 * WIDTH + WIDTH, place[:, None] < size, 0.0)
        v = tl.load(block + place[:, None] * 3 * WIDTH + 2 * WIDTH, place[:, None] < size, 0.0)
        scores = tl.dot(q, tl.trans(k), input_precision="ieee")
        if by_distance is not None:
            scores += tl.load(by_place + place[None, :], real & (place[None, :] < size), 0.0).to(tl.float32)
        scores *= scale
        peak, mass, total = _absorb(tl.where(place[None, :] < size, scores, -float("inf")), v, peak, mass, total)
    tl.store(out + (start + first + query) * WIDTH + head * DIM + channel, total / mass[:, None], real)


@triton.jit(do_not_specialize=["table_width"])
def rotate_and_store(
    qkv: tl.tensor, rotation: tl.tensor,
    keys: tl.tensor, values: tl.tensor, table: tl.tensor, table_width: int, rows: tl.tensor, positions: tl.tensor,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """One token: its queries are rotated in place, and its rotated keys and its values go to its slot."""
    token = tl.program_id(0).to(tl.int64)
    position = tl.load(positions + token)
    slot = tl.load(table + tl.load(rows + token) * table_width + position).to(tl.int64)
    head, channel = tl.arange(0, BLOCK)[:, None], tl.arange(0, DIM // 2)[None, :]
    source = qkv + (token * (HEADS + 2 * KV_HEADS) + head) * DIM + channel
    real = head < HEADS + 2 * KV_HEADS
    low, high = tl.load(source, real), tl.load(source + DIM // 2, real)
    if rotation is None:
        new_low, new_high = low, high
    else:
        cos = tl.load(rotation + position * DIM + channel)
        sin = tl.load(rotation + position * DIM + DIM // 2 + channel)
        new_low, new_high = low * cos - high * sin, high * cos + low * sin
        tl.store(source, new_low, head < HEADS)
        tl.store(source + DIM // 2, new_high, head < HEADS)
    at = (slot * KV_HEADS + head - HEADS) * DIM + channel
    is_key, is_value = (head >= HEADS) & (head < HEADS + KV_HEADS), real & (head >= HEADS + KV_HEADS)
    tl.store(keys + at, new_low, is_key)
    tl.store(keys + at + DIM // 2, new_high, is_key)
    tl.store(values + at - KV_HEADS * DIM, low, is_value)
    tl.store(values + at - KV_HEADS * DIM + DIM // 2, high, is_value)


@triton.jit(do_not_specialize=["table_width"])
def over_cache(
    qkv: tl.tensor, tiles: tl.tensor, out: tl.tensor, scale: float,
    keys: tl.tensor, values: tl.tensor, table: tl.tensor, table_width: int, rows: tl.tensor, positions: tl.tensor,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
) -> None:  # fmt: skip
    """All heads that share one key head, for a tile of consecutive tokens of one row."""
    GROUP: tl.constexpr = HEADS // KV_HEADS
    kv_head = tl.program_id(1)
    if tiles is None:
        first, count = tl.program_id(0).to(tl.int64), 1
    else:
        first, count = (tl.load(tiles + 2 * tl.program_id(0)), tl.load(tiles + 2 * tl.program_id(0) + 1).to(tl.int32))
    query, channel = tl.arange(0, QUERIES)[:, None], tl.arange(0, DIM)[None, :]
    token, head, real = query // GROUP, kv_head * GROUP + query % GROUP, query < count * GROUP
    q = tl.load(qkv + ((first + token) * (HEADS + 2 * KV_HEADS) + head) * DIM + channel, real, 0.0)
    slots = table + tl.load(rows + first) * table_width
    position = tl.load(positions + first).to(tl.int32)
    peak, mass = tl.full((QUERIES,), -float("inf"), tl.float32), tl.zeros((QUERIES,), tl.float32)
    total = tl.zeros((QUERIES, DIM), tl.float32)
    for first_key in range(0, position + count, KEYS):
        place = first_key + tl.arange(0, KEYS)
        stored = place < position + count
        at = (tl.load(slots + place, stored, 0).to(tl.int64)[:, None] * KV_HEADS + kv_head) * DIM + channel
        k, v = tl.load(keys + at, stored[:, None], 0.0), tl.load(values + at, stored[:, None], 0.0)
        scores = tl.dot(q, tl.trans(k), input_precision="ieee") * scale
        scores = tl.where(place[None, :] <= position + token, scores, -float("inf"))
        peak, mass, total = _absorb(scores, v, peak, mass, total)
    tl.store(out + ((first + token) * HEADS + head) * DIM + channel, total / mass[:, None], real)


@triton.jit(do_not_specialize=["tokens", "frames"])
def over_memory(
    queries: tl.tensor, memory: tl.tensor, sequences: tl.tensor, lengths: tl.tensor, starts_tile: tl.tensor,
    out: tl.tensor, scale: float, tokens: int, frames: int,
    HEADS: tl.constexpr, DIM: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
) -> None:  # fmt: skip
    """One head, for the tile of one sequence's tokens that starts at this token. Most programs have none."""
    first, head = tl.program_id(0).to(tl.int64), tl.program_id(1)
    if tl.load(starts_tile + first) != 0:
        sequence = tl.load(sequences + first)
        length = tl.load(lengths + sequence).to(tl.int32)
        token, channel = first + tl.arange(0, QUERIES)[:, None], tl.arange(0, DIM)[None, :]
        real = tl.load(sequences + token, token < tokens, -1) == sequence
        at = (token * HEADS + head) * DIM + channel
        q = tl.load(queries + at, real, 0.0)
        keys = memory + (sequence * 2 * HEADS + head) * (frames * DIM) + channel
        peak, mass = tl.full((QUERIES,), -float("inf"), tl.float32), tl.zeros((QUERIES,), tl.float32)
        total = tl.zeros((QUERIES, DIM), tl.float32)
        for first_key in range(0, length, KEYS):
            place = first_key + tl.arange(0, KEYS)
            k = tl.load(keys + place[:, None] * DIM, place[:, None] < length, 0.0)
            v = tl.load(keys + (HEADS * frames + place[:, None]) * DIM, place[:, None] < length, 0.0)
            scores = tl.dot(q, tl.trans(k), input_precision="ieee") * scale
            scores = tl.where(place[None, :] < length, scores, -float("inf"))
            peak, mass, total = _absorb(scores, v, peak, mass, total)
        tl.store(out + at, total / mass[:, None], real)
