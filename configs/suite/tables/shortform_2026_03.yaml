date: "2026-03-26"
scoring: "2026-03"
hardware: NVIDIA A100-SXM4-80GB
credit: Open ASR Leaderboard, scripts/data/en_shortform.csv
columns: [ami, earnings22, gigaspeech, librispeech_clean, librispeech_other, spgispeech, tedlium, voxpopuli]
models:
  ibm-granite/granite-4.0-1b-speech: {rtfx: 280.02, wers: [8.44, 8.48, 10.14, 1.42, 2.85, 3.89, 3.10, 5.84]}
  ibm-granite/granite-speech-3.3-8b: {rtfx: 145.42, wers: [8.98, 9.42, 10.19, 1.43, 2.86, 3.91, 3.40, 5.72]}
  ibm-granite/granite-speech-3.3-2b: {rtfx: 270.57, wers: [8.90, 10.25, 10.69, 1.53, 3.26, 3.87, 3.57, 5.93]}
  openai/whisper-small.en: {rtfx: 268.91, wers: [17.93, 12.97, 11.35, 3.05, 7.25, 3.60, 4.07, 8.50]}
  openai/whisper-base.en: {rtfx: 320.67, wers: [21.13, 15.09, 12.83, 4.25, 10.35, 4.26, 4.87, 9.76]}
  openai/whisper-tiny.en: {rtfx: 348.12, wers: [24.24, 19.12, 14.08, 5.66, 15.45, 5.93, 5.97, 12.00]}
  facebook/wav2vec2-base-960h:
    note: not a target; the Whisper paper has 3.3 and 8.5 on LibriSpeech for this model
    rtfx: 686
    wers: [45.56, 48.47, 30.85, 12.53, 16.72, 27.56, 21.05, 32.48]
  CohereLabs/cohere-transcribe-03-2026: {rtfx: 524.88, wers: [8.13, 10.86, 9.34, 1.25, 2.37, 3.08, 2.49, 5.87]}
  Qwen/Qwen3-ASR-1.7B:
    id: Qwen/Qwen3-ASR-1.7B-hf
    rtfx: 147.93
    wers: [10.56, 10.25, 8.74, 1.63, 3.40, 2.84, 2.28, 6.35]
  nvidia/parakeet-tdt-0.6b-v3: {rtfx: 3332.74, wers: [11.39, 11.19, 9.57, 1.92, 3.59, 3.98, 2.80, 6.09]}
  Qwen/Qwen3-ASR-0.6B:
    id: Qwen/Qwen3-ASR-0.6B-hf
    rtfx: 166.23
    wers: [11.66, 11.06, 9.14, 2.13, 4.45, 3.03, 2.85, 7.07]
  mistralai/Voxtral-Small-24B-2507: {rtfx: 54.09, wers: [15.27, 10.50, 9.81, 1.59, 3.26, 2.02, 3.52, 6.96]}
  usefulsensors/moonshine-streaming-medium: {rtfx: 448.15, wers: [10.68, 11.92, 9.46, 2.09, 5.00, 2.58, 2.98, 8.54]}
  zai-org/GLM-ASR-Nano-2512: {rtfx: 145.28, wers: [16.15, 11.08, 9.73, 2.15, 4.42, 2.08, 3.10, 7.54]}
  mistralai/Voxtral-Mini-3B-2507: {rtfx: 109.86, wers: [16.30, 10.69, 10.24, 1.88, 4.10, 2.37, 3.68, 7.14]}
  nvidia/canary-1b-v2: {rtfx: 749, wers: [16.01, 11.79, 10.82, 2.18, 3.56, 2.28, 4.29, 6.25]}
  distil-whisper/distil-large-v3.5: {rtfx: 202.03, wers: [14.63, 11.29, 9.84, 2.37, 5.04, 2.87, 3.64, 8.04]}
  nvidia/parakeet-ctc-1.1b: {rtfx: 2728.52, wers: [15.67, 13.75, 10.28, 1.83, 3.51, 4.02, 3.57, 6.56]}
  openai/whisper-large-v3: {rtfx: 145.51, wers: [15.95, 11.29, 10.02, 2.01, 3.91, 2.94, 3.86, 9.54]}
  nvidia/parakeet-rnnt-0.6b: {rtfx: 2815.72, wers: [17.40, 14.66, 10.01, 1.62, 3.02, 3.32, 3.85, 6.08]}
  mistralai/Voxtral-Mini-4B-Realtime-2602: {rtfx: 93.32, wers: [17.07, 11.84, 10.38, 2.08, 5.52, 2.42, 3.79, 8.34]}
  nvidia/parakeet-ctc-0.6b: {rtfx: 4281.53, wers: [16.46, 14.26, 10.39, 1.88, 3.80, 3.89, 3.77, 7.07]}
  microsoft/VibeVoice-ASR-HF: {rtfx: 51.8, wers: [17.20, 13.17, 9.67, 2.20, 5.51, 3.80, 2.57, 8.01]}
  openai/whisper-large-v3-turbo: {rtfx: 200.19, wers: [16.13, 11.63, 10.14, 2.10, 4.24, 2.97, 3.57, 11.87]}
  usefulsensors/moonshine-streaming-small: {rtfx: 566.33, wers: [12.53, 13.55, 10.40, 2.49, 6.78, 3.19, 3.77, 9.98]}
  facebook/omniASR-LLM-7B-v2:
    id: hf-audio/omniasr-llm-7b-v2
    rtfx: 65.97
    wers: [20.73, 13.48, 11.15, 1.66, 3.64, 3.65, 4.09, 6.69]
  facebook/omniASR-CTC-7B-v2:
    id: hf-audio/omniasr-ctc-7b-v2
    rtfx: 267.43
    wers: [23.86, 17.11, 15.37, 2.56, 5.60, 6.07, 6.27, 8.39]
  usefulsensors/moonshine-streaming-tiny: {rtfx: 847.2, wers: [19.02, 20.19, 13.90, 4.50, 12.10, 6.16, 6.10, 14.02]}
  usefulsensors/moonshine-tiny: {rtfx: 753.06, wers: [22.84, 20.73, 14.21, 4.55, 11.68, 7.43, 5.69, 14.11]}
