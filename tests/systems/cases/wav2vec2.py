from functools import partial

from tests.checkpoints import wav2vec2
from tests.systems.cases import Case

STABLE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
RELATIVES = ("hubert", "wavlm", "unispeech", "unispeech-sat", "data2vec-audio")

CASES = {
    "wav2vec2": Case(wav2vec2),
    "large wav2vec2": Case(partial(wav2vec2, **STABLE)),
    "wav2vec2 with an adapter": Case(partial(wav2vec2, add_adapter=True, num_adapter_layers=1)),
    **{kind: Case(partial(wav2vec2, kind=kind)) for kind in RELATIVES},
}
