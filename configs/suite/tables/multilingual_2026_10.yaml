date: "2026-10"
scoring: "2026-10"
hardware: NVIDIA H200
credit: Open ASR Leaderboard, from the copy of its results in github.com/voshart/benchmarks
note: The scoring version is inferred from the date
columns: [fleurs_de, mcv_de, fleurs_fr, mcv_fr, mls_fr, fleurs_it, mcv_it, mls_it, fleurs_es, mcv_es, mls_es,
  fleurs_pt, mls_pt, fleurs_nl, mcv_nl, mls_nl, monsoon_hi]
models:
  CohereLabs/cohere-transcribe-03-2026:
    wers: [3.33, 2.87, 4.33, 5.28, 2.44, 2.33, 2.51, 4.06, 3.26, 2.79, 2.38, 4.24, 7.74, 4.90, 4.10, 3.50, null]
  facebook/omniASR-CTC-7B-v2:
    id: hf-audio/omniasr-ctc-7b-v2
    wers: [4.89, 7.01, 7.65, 10.12, 4.94, 3.34, 5.68, 4.99, 3.88, 5.61, 3.79, 5.45, 7.54, 6.55, 10.27, 5.15, 21.50]
  facebook/omniASR-LLM-7B-v2:
    id: hf-audio/omniasr-llm-7b-v2
    wers: [3.72, 5.06, 5.19, 7.26, 3.30, 2.29, 3.99, 4.56, 2.93, 4.00, 3.20, 4.15, 6.20, 8.83, 23.95, 4.24, 14.53]
  google/gemma-4-E4B-it:
    wers: [5.75, 9.49, 7.42, 13.99, 9.53, 3.35, 9.33, 13.36, 3.64, 7.98, 7.23, 4.52, 12.84, 8.99, 11.30, 13.87, 14.07]
  microsoft/VibeVoice-ASR-HF:
    wers: [7.44, 20.97, 11.30, 23.85, 6.96, 5.89, 20.60, 10.35, 3.58, 11.87, 4.60, 5.67, 9.91, 10.71, 27.19, 11.26, 39.21]
  mistralai/Voxtral-Mini-3B-2507:
    wers: [3.64, 5.29, 4.13, 7.80, 5.96, 2.22, 5.52, 7.63, 3.25, 4.36, 4.86, 3.52, 6.63, 5.59, 5.52, 8.05, 22.90]
  mistralai/Voxtral-Mini-4B-Realtime-2602:
    wers: [4.87, 7.81, 8.19, 9.57, 5.59, 2.96, 6.17, 10.11, 2.80, 5.02, 4.73, 4.46, 7.99, 7.59, 10.90, 9.07, 24.73]
  mistralai/Voxtral-Small-24B-2507:
    wers: [2.61, 3.19, 3.61, 5.50, 3.22, 2.38, 3.12, 5.74, 2.79, 2.90, 3.05, 3.64, 5.07, 4.44, 3.25, 5.64, 23.20]
  nvidia/canary-1b-v2:
    wers: [3.43, 4.69, 4.35, 6.58, 3.45, 2.35, 4.51, 7.40, 2.63, 3.94, 3.13, 4.16, 8.35, 5.27, 5.58, 9.33, null]
  nvidia/nemotron-3.5-asr-streaming-0.6b:
    wers: [8.46, 9.46, 9.86, 10.97, 7.36, 4.81, 7.84, 13.34, 4.23, 6.91, 5.16, 5.80, 10.70, 11.90, 15.61, 15.99, 13.85]
  nvidia/parakeet-tdt-0.6b-v3:
    wers: [4.16, 4.07, 4.68, 6.35, 5.12, 2.42, 3.38, 8.19, 3.25, 3.53, 4.36, 4.46, 7.70, 6.39, 5.41, 10.79, null]
  openai/whisper-large-v3:
    wers: [3.20, 4.79, 4.84, 9.97, 3.90, 2.28, 4.82, 6.26, 2.30, 4.29, 3.47, 3.50, 6.37, 4.37, 4.10, 4.80, 28.17]
  openai/whisper-large-v3-turbo:
    wers: [3.67, 8.58, 4.90, 11.06, 4.22, 3.30, 6.57, 6.42, 2.73, 4.98, 3.85, 3.77, 5.48, 4.96, 7.12, 5.03, 40.79]
  OpenMOSS-Team/MOSS-Transcribe-Diarize:
    id: hf-audio/MOSS-Transcribe-Diarize-HF
    wers: [6.26, 9.78, 8.53, 15.19, 8.27, 4.14, 9.97, 11.30, 3.66, 7.75, 5.09, 4.98, 9.57, 12.55, 17.28, 13.76, null]
  Qwen/Qwen3-ASR-0.6B-hf:
    wers: [5.41, 7.97, 7.06, 10.78, 8.44, 4.57, 8.56, 14.14, 4.46, 6.39, 6.62, 6.03, 14.22, 12.92, 11.88, 15.90, 18.13]
  Qwen/Qwen3-ASR-1.7B-hf:
    wers: [3.35, 4.60, 4.06, 7.84, 5.15, 2.23, 4.60, 9.48, 2.92, 4.03, 4.46, 3.97, 8.64, 6.59, 5.43, 11.82, 12.25]
