date: "2026-04"
scoring: "2026-03"
hardware: not stated
credit: IBM's model card for granite-speech-4.1-2b-plus (v2604)
note: scoring version inferred from the sets
columns: [ami, earnings22, gigaspeech, librispeech_clean, librispeech_other, spgispeech, tedlium, voxpopuli]
models:
  ibm-granite/granite-speech-4.1-2b: {wers: [8.09, 8.37, 9.80, 1.33, 2.50, 3.78, 3.07, 5.70]}
  ibm-granite/granite-speech-4.1-2b-nar: {wers: [8.03, 8.44, 10.16, 1.28, 2.77, 3.33, 3.62, 5.86]}
  ibm-granite/granite-speech-4.1-2b-plus (v2604):
    id: ibm-granite/granite-speech-4.1-2b-plus
    revision: edd3bf54fbb06d8e263aa0c1939321d67b073f86
    wers: [8.63, 8.68, 10.38, 1.44, 3.06, 3.72, 3.89, 5.90]
