from tests.systems.cases import SEARCHES, Case

CASES = {
    "canary": Case("canary", [*SEARCHES, f"{SEARCHES[0]} dataset.language=de model.options.punctuation=false"]),
    "cohere": Case("cohere-transcribe", SEARCHES, long_s=37),
}
