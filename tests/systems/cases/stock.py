from tests import checkpoints
from tests.systems.cases import SEARCHES, Case

GREEDY = SEARCHES[:1]

CASES = {
    "moonshine": Case(checkpoints.moonshine, ["", SEARCHES[1]], long_s=31),
    "moonshine streaming": Case("moonshine-streaming", ["", SEARCHES[1]]),
    "nemotron streaming": Case("nemotron-speech-streaming-en", long_s=8),  # past its attention's window
    "multilingual nemotron streaming": Case("nemotron-3.5-asr-streaming", ["", "dataset.language=de"], long_s=8),
    "nemotron transcribe": Case("nemotron-transcribe", SEARCHES, long_s=8),
    "cohere 2": Case("cohere-transcribe-2", SEARCHES, long_s=37),
    "fun-asr": Case("fun-asr", SEARCHES, long_s=41),
    "omniasr": Case("omniasr-llm", [*SEARCHES, f"{GREEDY[0]} decoding.repetition_penalty=2"], long_s=41),
    "omniasr ctc": Case("omniasr-ctc", long_s=41),
    "vibevoice": Case("vibevoice", GREEDY),
    "audio flamingo": Case("audio-flamingo", GREEDY, long_s=31),
    "qwen2 audio": Case("qwen2-audio", GREEDY, long_s=31),
    "gemma": Case("gemma", SEARCHES, long_s=31),
    "unified gemma": Case("gemma-unified", GREEDY, long_s=31),
    "seamless": Case("seamless", GREEDY),
    "seamless v2": Case("seamless-v2", SEARCHES),
    "voxtral realtime": Case("voxtral-realtime", long_s=4),
    "kyutai": Case("kyutai"),
}
