date: "2026-11-06"
scoring: "2026-11"
hardware: NVIDIA H200
credit: Open ASR Leaderboard, from the copy of its table in github.com/Scott123180/llm-speaker
note: Means here are of the public sets; the leaderboard's own includes private ones
columns: [ami_cleaned, earnings22_cleaned_aa_chunked, gigaspeech_cleaned, spgispeech, urgent2024, monsoon_en_in,
  voxpopuli_cleaned_aa]
models:
  zoom/scribe_v2.1_pro: {wers: [5.96, 3.80, 7.19, 1.39, 6.63, 2.78, 1.58]}
  OtterAI/speech-v3.1: {wers: [6.31, 4.35, 7.02, 1.54, 8.24, 2.97, 1.55]}
  microsoft/azure-speech-09-2026: {wers: [6.70, 4.52, 7.18, 2.30, 9.26, 3.18, 1.36]}
  elevenlabs/scribe_v2: {wers: [8.20, 4.80, 7.64, 3.02, 9.20, 3.32, 1.41]}
  nvidia/NVIDIA-Nemotron-3.5-Transcribe-30B-A4B: {rtfx: 472.6, wers: [7.78, 5.25, 7.18, 1.91, 10.94, 3.63, 1.89]}
  Qwen/Qwen3-ASR-1.7B-hf: {rtfx: 835.6, wers: [8.31, 5.84, 7.22, 2.57, 9.93, 3.50, 2.85]}
  assemblyai/universal-3-5-pro: {wers: [10.63, 6.05, 7.62, 1.81, 9.08, 3.49, 1.92]}
  ibm-granite/granite-speech-5.0-2b: {rtfx: 548.4, wers: [6.96, 6.22, 8.14, 3.36, 10.22, 3.94, 3.52]}
  CohereLabs/cohere-transcribe-03-2026: {rtfx: 923.7, wers: [7.02, 7.88, 7.88, 2.74, 9.50, 3.44, 5.38]}
  TheStageAI/thewhisper-large-v3-turbo: {rtfx: 1183.9, wers: [7.32, 7.18, 7.84, 1.62, 10.82, 3.72, 4.02]}
  openai/gpt-transcribe: {wers: [8.95, 6.61, 7.76, 2.23, 12.86, 3.63, 2.65]}
  nvidia/parakeet-tdt-0.6b-v2 (fast-gpu-asr): {rtfx: 17254, wers: [9.03, 6.84, 8.16, 1.87, 11.64, 3.72, 3.85]}
  nvidia/canary-qwen-2.5b: {rtfx: 881.7, wers: [7.91, 6.41, 7.80, 1.70, 13.02, 3.60, 4.14]}
  nvidia/parakeet-tdt-0.6b-v2: {rtfx: 6148, wers: [9.09, 6.76, 8.15, 1.94, 11.42, 3.89, 3.78]}
  ibm-granite/granite-speech-5.0-470m-turboctc-nc: {rtfx: 21082, wers: [7.31, 8.23, 8.37, 1.75, 10.22, 4.30, 4.67]}
  meta/muse-voice-transcribe: {wers: [9.20, 6.01, 7.75, 3.21, 13.03, 4.16, 2.02]}
  ibm-granite/granite-speech-4.1-2b: {rtfx: 546.8, wers: [7.06, 6.69, 8.18, 3.47, 11.25, 4.12, 4.18]}
  nvidia/parakeet-tdt-0.6b-v3: {rtfx: 6322, wers: [9.42, 5.85, 7.99, 3.63, 11.52, 4.14, 3.05]}
  Qwen/Qwen3-ASR-0.6B-hf: {rtfx: 749.5, wers: [9.33, 7.83, 7.62, 2.74, 11.56, 4.23, 2.90]}
  ibm-granite/granite-speech-5.0-470m-turboctc:
    revision: 18ca3c1de6cd092b5a30c39fb0f04550b38ed1a0
    rtfx: 21435
    wers: [7.71, 6.75, 8.74, 3.22, 11.79, 4.75, 4.90]
  mistralai/Voxtral-Small-24B-2507: {rtfx: 101.5, wers: [13.25, 7.07, 8.32, 1.84, 12.34, 3.49, 2.00]}
  nvidia/nemotron-speech-streaming-en-0.6b: {rtfx: 1116, wers: [8.84, 9.45, 7.90, 2.69, 12.54, 4.44, 2.40]}
  distil-whisper/distil-large-v3.5: {rtfx: 898.2, wers: [12.09, 7.70, 8.21, 2.62, 12.42, 3.60, 2.52]}
  ibm-granite/granite-4.0-1b-speech: {rtfx: 667, wers: [7.38, 8.53, 8.44, 3.55, 11.99, 4.84, 4.41]}
  openai/whisper-large-v3: {rtfx: 470.7, wers: [13.63, 7.99, 8.35, 2.71, 13.73, 3.95, 4.53]}
  mistralai/Voxtral-Mini-3B-2507: {rtfx: 179.8, wers: [13.57, 7.66, 8.70, 2.15, 15.66, 4.90, 2.22]}
  nvidia/canary-1b-v2: {rtfx: 1854, wers: [13.03, 7.28, 9.12, 2.03, 14.56, 4.97, 4.39]}
  openai/whisper-large-v3-turbo: {rtfx: 808.9, wers: [13.88, 8.09, 8.47, 2.79, 13.69, 4.77, 7.02]}
  microsoft/VibeVoice-ASR-HF: {rtfx: 217.9, wers: [12.02, 7.97, 7.87, 3.47, 19.50, 4.74, 2.02]}
  mistralai/Voxtral-Mini-4B-Realtime-2602: {rtfx: 103.5, wers: [13.34, 9.31, 8.80, 2.23, 17.94, 8.86, 2.60]}
  google/gemma-4-E4B-it: {rtfx: 160.7, wers: [20.57, 14.16, 11.74, 5.49, 26.38, 6.19, 4.09]}
