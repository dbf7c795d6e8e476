from functools import partial

from tests import checkpoints
from tests.systems.cases import SEARCHES, Case

CASES = {
    "whisper": Case(checkpoints.whisper, SEARCHES, long_s=3 * checkpoints.WHISPER_WINDOW_S),
    "english whisper": Case(partial(checkpoints.whisper, multilingual=False)),
}
