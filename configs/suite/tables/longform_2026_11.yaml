date: "2026-11-06"
scoring: "2026-11"
hardware: NVIDIA H200
credit: Open ASR Leaderboard, from the copy of its table in github.com/Scott123180/llm-speaker
note: Measured on 26 October; the scoring version is inferred from the table's date
columns: [longform_earnings21, longform_earnings22, coraal]
models:
  elevenlabs/scribe_v2: {wers: [6.19, 9.70, 9.47]}
  reson8/resonant-1: {wers: [6.73, 10.19, 12.30]}
  freetranscribe/parakeet-ft-v1: {rtfx: 985.8, wers: [6.98, 10.09, 12.35]}
  nvidia/NVIDIA-Nemotron-3.5-Transcribe-30B-A4B: {rtfx: 110.5, wers: [7.16, 10.48, 13.93]}
  assemblyai/universal-3-5-pro: {wers: [8.26, 10.95, 13.08]}
  CohereLabs/cohere-transcribe-03-2026: {rtfx: 492.9, wers: [8.31, 13.01, 14.33]}
  openai/gpt-transcribe: {wers: [8.67, 12.17, 15.47]}
  nvidia/parakeet-tdt-0.6b-v3: {rtfx: 1419.1, wers: [9.72, 13.61, 14.47]}
  openai/whisper-large-v3-turbo: {rtfx: 373.8, wers: [9.28, 12.64, 16.54]}
  nvidia/canary-qwen-2.5b: {rtfx: 666, wers: [9.71, 11.96, 17.16]}
  nvidia/parakeet-tdt-0.6b-v2: {rtfx: 1475.9, wers: [10.22, 12.69, 16.33]}
  openai/whisper-large-v3: {rtfx: 162, wers: [9.20, 12.58, 17.52]}
  TheStageAI/thewhisper-large-v3-turbo: {rtfx: 2555.7, wers: [9.72, 11.86, 17.95]}
  distil-whisper/distil-large-v3.5: {rtfx: 425.7, wers: [10.12, 13.48, 16.33]}
