# The seven public sets. The leaderboard's headline mean has two private columns as well.
title: English short-form, November 2026
scoring: "2026-11"
members: [ami_cleaned, earnings22_cleaned_aa_chunked, gigaspeech_cleaned, spgispeech, urgent2024, monsoon_en_in,
  voxpopuli_cleaned_aa]
optional: [librispeech_clean, librispeech_other, ami, earnings22, gigaspeech, voxpopuli, urgent2024_clean]
published: [shortform_2026_11, shortform_2026_10, granite_plus_card_2026_10]

csv:
  November 2026:
    avg: mean
    RTFx: rtfx
    License: null
    Size (B): null
    "# Languages": null
    Encoder: null
    Decoder: null
    Training data disclosure: null
    AMI-Cleaned WER: ami_cleaned
    Earnings22-Cleaned-AA-chunked WER: earnings22_cleaned_aa_chunked
    Gigaspeech-Cleaned WER: gigaspeech_cleaned
    LS Clean WER: librispeech_clean
    LS Other WER: librispeech_other
    SPGISpeech WER: spgispeech
    URGENT2024 WER: urgent2024
    Voice Arena Monsoon WER: monsoon_en_in
    Voxpopuli-AA-Cleaned WER: voxpopuli_cleaned_aa
  Extra sets:
    AMI WER: ami
    Earnings22 WER: earnings22
    Gigaspeech WER: gigaspeech
    Voxpopuli WER: voxpopuli
    URGENT2024-Clean WER: urgent2024_clean
