title: English short-form, March 2026
scoring: "2026-03"

members:
  ami:
    title: AMI
    labels: ["*open-asr-leaderboard_ami_test", "*esb-datasets-test-only*_ami_test"]
  earnings22:
    title: Earnings22
    labels: ["*open-asr-leaderboard_earnings22_test", "*esb-datasets-test-only*_earnings22_test"]
  gigaspeech:
    title: Gigaspeech
    labels: ["*open-asr-leaderboard_gigaspeech_test", "*esb-datasets-test-only*_gigaspeech_test"]
  librispeech_clean:
    title: LS Clean
    labels: ["*open-asr-leaderboard_librispeech_test.clean", "*esb-datasets-test-only*_librispeech_test.clean"]
  librispeech_other:
    title: LS Other
    labels: ["*open-asr-leaderboard_librispeech_test.other", "*esb-datasets-test-only*_librispeech_test.other"]
  spgispeech:
    title: SPGISpeech
    labels: ["*open-asr-leaderboard_spgispeech_test", "*esb-datasets-test-only*_spgispeech_test"]
  tedlium:
    title: Tedlium
    labels: ["*open-asr-leaderboard_tedlium_test", "*esb-datasets-test-only*_tedlium_test"]
  voxpopuli:
    title: Voxpopuli
    labels: ["*open-asr-leaderboard_voxpopuli_test", "*esb-datasets-test-only*_voxpopuli_test"]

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

# `wers` follow the order of `members`. A row with a `revision` is for those weights alone.
published:
  - date: "2026-03-26"
    hardware: NVIDIA A100-SXM4-80GB
    credit: Open ASR Leaderboard, scripts/data/en_shortform.csv
    models:
      ibm-granite/granite-4.0-1b-speech:
        mean: 5.52
        rtfx: 280.02
        wers: [8.44, 8.48, 10.14, 1.42, 2.85, 3.89, 3.10, 5.84]
      ibm-granite/granite-speech-3.3-8b:
        mean: 5.74
        rtfx: 145.42
        wers: [8.98, 9.42, 10.19, 1.43, 2.86, 3.91, 3.40, 5.72]
      ibm-granite/granite-speech-3.3-2b:
        mean: 6.00
        rtfx: 270.57
        wers: [8.90, 10.25, 10.69, 1.53, 3.26, 3.87, 3.57, 5.93]
      openai/whisper-small.en:
        mean: 8.59
        rtfx: 268.91
        wers: [17.93, 12.97, 11.35, 3.05, 7.25, 3.60, 4.07, 8.50]
      openai/whisper-base.en:
        mean: 10.32
        rtfx: 320.67
        wers: [21.13, 15.09, 12.83, 4.25, 10.35, 4.26, 4.87, 9.76]
      openai/whisper-tiny.en:
        mean: 12.81
        rtfx: 348.12
        wers: [24.24, 19.12, 14.08, 5.66, 15.45, 5.93, 5.97, 12.00]
      facebook/wav2vec2-base-960h:
        mean: 29.40
        rtfx: 686.00
        wers: [45.56, 48.47, 30.85, 12.53, 16.72, 27.56, 21.05, 32.48]
        note: not a target; the Whisper paper has 3.3 and 8.5 on LibriSpeech for this model
  - date: "2026-04"
    hardware: not stated
    credit: IBM's model card for granite-speech-4.1-2b-plus (v2604)
    note: scoring version inferred from the sets
    models:
      ibm-granite/granite-speech-4.1-2b:
        mean: 5.33
        wers: [8.09, 8.37, 9.80, 1.33, 2.50, 3.78, 3.07, 5.70]
      ibm-granite/granite-speech-4.1-2b-nar:
        mean: 5.44
        wers: [8.03, 8.44, 10.16, 1.28, 2.77, 3.33, 3.62, 5.86]
      ibm-granite/granite-speech-4.1-2b-plus (v2604):
        id: ibm-granite/granite-speech-4.1-2b-plus
        revision: edd3bf54fbb06d8e263aa0c1939321d67b073f86
        mean: 5.71
        wers: [8.63, 8.68, 10.38, 1.44, 3.06, 3.72, 3.89, 5.90]
