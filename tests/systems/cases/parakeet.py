from tests import checkpoints
from tests.systems.cases import Case

SETTINGS = ["", "decoding.max_new_tokens=3"]

CASES = {
    "parakeet ctc": Case(checkpoints.parakeet),
    "parakeet rnnt": Case("parakeet-rnnt", SETTINGS),
    "parakeet tdt": Case("parakeet-tdt", SETTINGS),
}
