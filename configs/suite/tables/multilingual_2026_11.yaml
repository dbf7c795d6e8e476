date: "2026-11-20"
scoring: "2026-11"
hardware: NVIDIA H200
credit: Open ASR Leaderboard, as quoted in github.com/amphionspace/open-audio-llm
columns: [fleurs_de, mcv_de, fleurs_fr, mcv_fr, mls_fr, fleurs_it, mcv_it, mls_it, fleurs_es, mcv_es, mls_es,
  fleurs_pt, mls_pt, fleurs_nl, mcv_nl, mls_nl, fleurs_zh, aishell1_zh]
models:
  Qwen/Qwen3-ASR-1.7B-hf:
    wers: [3.16, 4.60, 3.88, 7.85, 5.17, 2.15, 4.62, 9.50, 2.61, 4.04, 4.46, 3.69, 8.63, 6.42, 5.46, 11.79, 2.72, 1.51]
