from tests import checkpoints
from tests.models import MINI, PLUS
from tests.systems.cases import SEARCHES, Case

CASES = {
    "granite": Case(lambda _: MINI, [*SEARCHES, "decoding=speculative", "decoding=speculative decoding.draft=bpe"]),
    "granite plus": Case(lambda _: PLUS, [f"{SEARCHES[0]} task=speakers task.segments=2 task.keywords=[Ada]"]),
    "granite ctc": Case(checkpoints.granite_ctc),
}
