title: English short-form, October 2026
scoring: "2026-10"
members: [ami_cleaned, earnings22_cleaned_aa_chunked, gigaspeech_cleaned, librispeech_clean, librispeech_other,
  spgispeech, voxpopuli_cleaned_aa, urgent2024, monsoon_en_in]
published: [shortform_2026_10, granite_plus_card_2026_10]

csv:
  October 2026:
    RTFx: rtfx
    License: null
    Size (B): null
    "# Languages": null
    Encoder: null
    Decoder: null
    AMI-Cleaned WER: ami_cleaned
    Earnings22-Cleaned-AA-chunked WER: earnings22_cleaned_aa_chunked
    Gigaspeech-Cleaned WER: gigaspeech_cleaned
    LS Clean WER: librispeech_clean
    LS Other WER: librispeech_other
    SPGISpeech WER: spgispeech
    Voxpopuli-Cleaned-AA WER: voxpopuli_cleaned_aa
    URGENT2024 WER: urgent2024
    Monsoon en-IN WER: monsoon_en_in
