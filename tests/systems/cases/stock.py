from tests import checkpoints
from tests.systems.cases import SEARCHES, Case

CASES = {"moonshine": Case(checkpoints.moonshine, ["", SEARCHES[1]]), "parakeet": Case(checkpoints.parakeet)}
