date: "2026-10-21"
scoring: "2026-10"
hardware: NVIDIA H200
credit: Open ASR Leaderboard, from the copy of its results in github.com/voshart/benchmarks
note: RTFx is pooled over the sets that the leaderboard listed on that date
columns: [ami_cleaned, earnings22_cleaned_aa_chunked, gigaspeech_cleaned, librispeech_clean, librispeech_other,
  spgispeech, voxpopuli_cleaned_aa, urgent2024, monsoon_en_in]
models:
  ibm-granite/granite-4.0-1b-speech: {rtfx: 666.99, wers: [7.38, 8.53, 8.44, 1.11, 2.50, 3.55, 4.41, 11.99, 4.84]}
  ibm-granite/granite-speech-4.1-2b: {rtfx: 546.84, wers: [7.06, 6.69, 8.18, 1.03, 2.19, 3.47, 4.18, 11.25, 4.12]}
  ibm-granite/granite-speech-5.0-2b: {rtfx: 544.52, wers: [6.96, 6.22, 8.14, 0.99, 2.21, 3.36, 3.52, 10.22, 3.94]}
  ibm-granite/granite-speech-3.3-2b: {rtfx: 509.35, wers: [7.80, 9.13, 9.03, 1.21, 2.85, 3.50, 4.52, null, 4.82]}
  ibm-granite/granite-speech-3.3-8b: {rtfx: 262.79, wers: [7.70, 9.70, 8.58, 1.11, 2.52, 3.54, 4.54, null, 4.41]}
  ibm-granite/granite-speech-4.1-2b-nar: {rtfx: 2112.58, wers: [6.96, 6.67, 8.61, 1.04, 2.40, 3.23, 4.25, 11.19, 4.24]}
  ibm-granite/granite-speech-5.0-470m-turboctc:
    revision: 18ca3c1de6cd092b5a30c39fb0f04550b38ed1a0
    rtfx: 21134.31
    wers: [7.71, 6.75, 8.74, 1.48, 2.71, 3.22, 4.90, 11.79, 4.75]
  nvidia/parakeet-tdt-0.6b-v2: {rtfx: 6148.32, wers: [9.09, 6.76, 8.15, 1.28, 2.73, 1.94, 3.78, 11.42, 3.89]}
  nvidia/parakeet-tdt-0.6b-v2 (fast-gpu-asr):
    rtfx: 16942.54
    wers: [9.03, 6.84, 8.16, 1.27, 2.62, 1.87, 3.85, 11.64, 3.72]
  Zipformer XL CTC (fast-gpu-asr): {rtfx: 24148.36, wers: [11.63, 9.24, 9.52, 1.71, 3.90, 2.75, 4.53, 17.67, 7.76]}
  nvidia/canary-qwen-2.5b: {rtfx: 881.67, wers: [7.91, 6.41, 7.80, 1.23, 2.63, 1.70, 4.14, 13.02, 3.60]}
  Qwen/Qwen3-ASR-1.7B-hf: {rtfx: 835.62, wers: [8.31, 5.84, 7.22, 1.26, 2.94, 2.57, 2.85, 9.93, 3.50]}
  CohereLabs/cohere-transcribe-03-2026: {rtfx: 923.71, wers: [7.02, 7.88, 7.88, 0.97, 2.05, 2.74, 5.38, 9.50, 3.44]}
  openai/whisper-large-v3: {rtfx: 470.73, wers: [13.63, 7.99, 8.35, 1.56, 3.52, 2.71, 4.53, 13.73, 3.95]}
  openai/whisper-large-v3-turbo: {rtfx: 810.5, wers: [13.88, 8.09, 8.47, 2.13, 3.71, 2.79, 7.02, 13.69, 4.77]}
  distil-whisper/distil-large-v3.5: {rtfx: 898.21, wers: [12.09, 7.70, 8.21, 1.94, 4.52, 2.62, 2.52, 12.42, 3.60]}
  facebook/omniASR-CTC-7B-v2:
    id: hf-audio/omniasr-ctc-7b-v2
    rtfx: 522.26
    wers: [17.44, 18.30, 12.95, 2.12, 5.05, 5.16, 4.43, 18.68, 7.08]
  facebook/omniASR-LLM-7B-v2:
    id: hf-audio/omniasr-llm-7b-v2
    rtfx: 129.8
    wers: [13.86, 11.44, 9.20, 1.35, 3.25, 3.22, 4.03, 14.84, 4.87]
  FunAudioLLM/Fun-ASR-Nano-2512-hf: {rtfx: 506.37, wers: [10.35, 10.87, 8.41, 1.47, 4.07, 2.05, 3.40, 13.93, 5.32]}
  google/gemma-4-E4B-it: {rtfx: 160.69, wers: [20.57, 14.16, 11.74, 3.85, 9.97, 5.49, 4.09, 26.38, 6.19]}
  microsoft/VibeVoice-ASR-HF: {rtfx: 217.89, wers: [12.02, 7.97, 7.87, 1.56, 4.95, 3.47, 2.02, 19.50, 4.74]}
  mistralai/Voxtral-Mini-3B-2507: {rtfx: 179.78, wers: [13.57, 7.66, 8.70, 1.48, 3.63, 2.15, 2.22, 15.66, 4.90]}
  mistralai/Voxtral-Mini-4B-Realtime-2602:
    rtfx: 103.48
    wers: [13.34, 9.31, 8.80, 1.62, 4.94, 2.23, 2.60, 17.95, 8.86]
  mistralai/Voxtral-Small-24B-2507: {rtfx: 101.45, wers: [13.19, 7.07, 8.33, 1.23, 2.80, 1.84, 2.00, 12.35, 3.49]}
  nvidia/canary-1b-v2: {rtfx: 1853.68, wers: [13.03, 7.28, 9.12, 1.76, 3.07, 2.03, 4.39, 14.56, 4.97]}
  nvidia/nemotron-3.5-asr-streaming-0.6b:
    rtfx: 1348.36
    wers: [13.43, 15.30, 9.86, 2.83, 6.79, 3.27, 4.24, 20.14, 7.30]
  nvidia/nemotron-speech-streaming-en-0.6b:
    rtfx: 1114.14
    wers: [8.84, 9.45, 7.90, 1.89, 4.35, 2.69, 2.40, 12.54, 4.44]
  nvidia/parakeet-ctc-1.1b: {rtfx: 5137.41, wers: [12.23, 9.66, 8.74, 1.52, 3.23, 3.53, 3.24, 14.88, 5.23]}
  nvidia/parakeet-tdt-0.6b-v3: {rtfx: 6227.73, wers: [9.42, 5.85, 7.99, 1.52, 3.13, 3.63, 3.05, 11.52, 4.14]}
  OpenMOSS-Team/MOSS-Transcribe-Diarize:
    id: hf-audio/MOSS-Transcribe-Diarize-HF
    rtfx: 387.46
    wers: [8.33, 6.09, 7.68, 1.66, 4.16, 1.70, 3.60, 12.74, 3.87]
  Qwen/Qwen3-ASR-0.6B-hf: {rtfx: 749.52, wers: [9.33, 7.83, 7.62, 1.70, 4.01, 2.74, 2.90, 11.57, 4.23]}
