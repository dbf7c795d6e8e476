date: "2026-03-26"
scoring: "2026-03"
hardware: NVIDIA A100-SXM4-80GB
credit: Open ASR Leaderboard, long-form table in scripts/data
columns: [longform_earnings21, longform_earnings22, longform_tedlium, coraal]
models:
  CohereLabs/cohere-transcribe-03-2026: {rtfx: 417.63, wers: [8.70, 12.66, 2.23, 15.34]}
  nvidia/parakeet-tdt-0.6b-v3: {rtfx: 1002.91, wers: [9.96, 14.58, 2.77, 15.57]}
  openai/whisper-large-v3-turbo: {rtfx: 148.26, wers: [9.84, 13.10, 3.23, 17.87]}
  nvidia/canary-qwen-2.5b: {rtfx: 16.05, wers: [9.60, 13.59, 2.57, 19.05]}
  openai/whisper-large-v3: {rtfx: 68.56, wers: [9.71, 13.16, 3.15, 18.89]}
  distil-whisper/distil-large-v3.5: {rtfx: 155.77, wers: [10.60, 14.03, 4.50, 17.61]}
  nvidia/parakeet-ctc-1.1b: {rtfx: 2793.75, wers: [10.14, 14.46, 3.23, 23.91]}
  nvidia/parakeet-ctc-0.6b: {rtfx: 4383.61, wers: [10.79, 14.97, 3.56, 25.42]}
  nvidia/parakeet-rnnt-0.6b: {rtfx: 810.63, wers: [11.13, 14.14, 3.24, 29.51]}
