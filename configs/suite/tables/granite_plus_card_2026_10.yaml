date: "2026-10"
scoring: "2026-10"
hardware: not stated
credit: IBM's model card for granite-speech-4.1-2b-plus
note: revision v2610 unless marked; 4 beams, repetition penalty 2; scoring version inferred from the date
columns: [ami_cleaned, earnings22_cleaned_aa_chunked, gigaspeech_cleaned, librispeech_clean, librispeech_other,
  spgispeech, voxpopuli_cleaned_aa, urgent2024, monsoon_en_in]
models:
  ibm-granite/granite-speech-4.1-2b-plus (v2604):
    id: ibm-granite/granite-speech-4.1-2b-plus
    revision: edd3bf54fbb06d8e263aa0c1939321d67b073f86
    wers: [7.88, 8.03, 9.02, 1.21, 2.75, 3.48, 4.23, 12.27, 5.22]
  ibm-granite/granite-speech-4.1-2b-plus: {wers: [9.04, 7.43, 8.70, 1.09, 2.69, 3.65, 4.71, 12.74, 4.88]}
