from tests.systems.cases import SEARCHES, Case

CASES = {
    "qwen3-asr": Case("qwen3-asr", SEARCHES, long_s=17.3),
    "voxtral": Case("voxtral", SEARCHES, long_s=31),
    "glm-asr": Case("glm-asr", SEARCHES, long_s=31),
    "moss": Case("moss", SEARCHES, long_s=31),
}
