title: English short-form, March 2026
scoring: "2026-03"
members: [ami, earnings22, gigaspeech, librispeech_clean, librispeech_other, spgispeech, tedlium, voxpopuli]
published: [shortform_2026_03, granite_plus_card_2026_04]

csv:
  March 2026:
    Avg. WER: mean
    RTFx: rtfx
    AMI WER: ami
    Earnings22 WER: earnings22
    Gigaspeech WER: gigaspeech
    LS Clean WER: librispeech_clean
    LS Other WER: librispeech_other
    SPGISpeech WER: spgispeech
    Tedlium WER: tedlium
    Voxpopuli WER: voxpopuli
  Extra:
    AMI WER: ami
    Earnings22 WER: earnings22
    Gigaspeech WER: gigaspeech
    Voxpopuli WER: voxpopuli
