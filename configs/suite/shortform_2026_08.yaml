title: English short-form, August 2026
scoring: "2026-08"

members:
  ami_cleaned:
    title: AMI-Cleaned
    labels: ["*open-asr-leaderboard_ami_cleaned_test"]
  earnings22_cleaned_aa_chunked:
    title: Earnings22-Cleaned-AA-chunked
    labels: ["*earnings22?cleaned?aa?chunked*_test"]
  gigaspeech_cleaned:
    title: Gigaspeech-Cleaned
    labels: ["*open-asr-leaderboard_gigaspeech_cleaned_test"]
  librispeech_clean:
    title: LS Clean
    labels: ["*open-asr-leaderboard_librispeech_test.clean", "*esb-datasets-test-only*_librispeech_test.clean"]
  librispeech_other:
    title: LS Other
    labels: ["*open-asr-leaderboard_librispeech_test.other", "*esb-datasets-test-only*_librispeech_test.other"]
  spgispeech:
    title: SPGISpeech
    labels: ["*open-asr-leaderboard_spgispeech_test", "*esb-datasets-test-only*_spgispeech_test"]
  voxpopuli_cleaned_aa:
    title: Voxpopuli-Cleaned-AA
    labels: ["*open-asr-leaderboard_voxpopuli_cleaned_aa_test"]

csv:
  Public:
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

# `wers` follow the order of `members`. A row with a `revision` is for those weights alone.
published:
  - date: "2026-10-21"
    hardware: NVIDIA H200
    credit: Open ASR Leaderboard, from the copy of its results in github.com/voshart/benchmarks
    note: RTFx is pooled over the sets that the leaderboard listed on that date
    models:
      ibm-granite/granite-4.0-1b-speech:
        {rtfx: 666.99, wers: [7.38, 8.53, 8.44, 1.11, 2.50, 3.55, 4.41]}
      ibm-granite/granite-speech-4.1-2b:
        {rtfx: 546.84, wers: [7.06, 6.69, 8.18, 1.03, 2.19, 3.47, 4.18]}
      ibm-granite/granite-speech-5.0-2b:
        {rtfx: 544.52, wers: [6.96, 6.22, 8.14, 0.99, 2.21, 3.36, 3.52]}
      ibm-granite/granite-speech-3.3-2b:
        {rtfx: 509.35, wers: [7.80, 9.13, 9.03, 1.21, 2.85, 3.50, 4.52]}
      ibm-granite/granite-speech-3.3-8b:
        {rtfx: 262.79, wers: [7.70, 9.70, 8.58, 1.11, 2.52, 3.54, 4.54]}
      ibm-granite/granite-speech-4.1-2b-nar:
        {rtfx: 2112.58, wers: [6.96, 6.67, 8.61, 1.04, 2.40, 3.23, 4.25]}
      ibm-granite/granite-speech-5.0-470m-turboctc:
        revision: 18ca3c1de6cd092b5a30c39fb0f04550b38ed1a0  # English only
        rtfx: 21134.31
        wers: [7.71, 6.75, 8.74, 1.48, 2.71, 3.22, 4.90]
      nvidia/parakeet-tdt-0.6b-v2:
        {rtfx: 6148.32, wers: [9.09, 6.76, 8.15, 1.28, 2.73, 1.94, 3.78]}
      parakeet-tdt-0.6b-v2 (fast-gpu-asr):
        {rtfx: 16942.54, wers: [9.03, 6.84, 8.16, 1.27, 2.62, 1.87, 3.85]}
      Zipformer XL CTC (fast-gpu-asr):
        {rtfx: 24148.36, wers: [11.63, 9.24, 9.52, 1.71, 3.90, 2.75, 4.53]}
      nvidia/canary-qwen-2.5b:
        {rtfx: 881.67, wers: [7.91, 6.41, 7.80, 1.23, 2.63, 1.70, 4.14]}
      Qwen/Qwen3-ASR-1.7B-hf:
        {rtfx: 835.62, wers: [8.31, 5.84, 7.22, 1.26, 2.94, 2.57, 2.85]}
      CohereLabs/cohere-transcribe-03-2026:
        {rtfx: 923.71, wers: [7.02, 7.88, 7.88, 0.97, 2.05, 2.74, 5.38]}
      openai/whisper-large-v3:
        {rtfx: 470.73, wers: [13.63, 7.99, 8.35, 1.56, 3.52, 2.71, 4.53]}
      openai/whisper-large-v3-turbo:
        {rtfx: 810.50, wers: [13.88, 8.09, 8.47, 2.13, 3.71, 2.79, 7.02]}
  - date: "2026-10"
    hardware: not stated
    credit: IBM's model card for granite-speech-4.1-2b-plus
    note: revision v2610 unless marked; 4 beams, repetition penalty 2; scoring version inferred from the sets
    models:
      ibm-granite/granite-speech-4.1-2b-plus (v2604):
        id: ibm-granite/granite-speech-4.1-2b-plus
        revision: edd3bf54fbb06d8e263aa0c1939321d67b073f86
        wers: [7.88, 8.03, 9.02, 1.21, 2.75, 3.48, 4.23]
      ibm-granite/granite-speech-4.1-2b-plus:
        {wers: [9.04, 7.43, 8.70, 1.09, 2.69, 3.65, 4.71]}
