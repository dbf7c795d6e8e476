# The public sets of the eight ranked languages. The leaderboard's Hindi column has a private set as well.
title: Multilingual
scoring: "2026-11"
members: [fleurs_de, mcv_de, fleurs_fr, mcv_fr, mls_fr, fleurs_it, mcv_it, mls_it, fleurs_es, mcv_es, mls_es,
  fleurs_pt, mls_pt, fleurs_nl, mcv_nl, mls_nl, fleurs_zh, aishell1_zh, monsoon_hi]
groups:
  de: {title: German, members: [fleurs_de, mcv_de]}
  fr: {title: French, members: [fleurs_fr, mcv_fr, mls_fr]}
  it: {title: Italian, members: [fleurs_it, mcv_it, mls_it]}
  es: {title: Spanish, members: [fleurs_es, mcv_es, mls_es]}
  pt: {title: Portuguese, members: [fleurs_pt, mls_pt]}
  nl: {title: Dutch, members: [fleurs_nl, mcv_nl, mls_nl]}
  zh: {title: Chinese, members: [fleurs_zh, aishell1_zh]}
published: [multilingual_2026_11, multilingual_2026_10]

csv:
  de: {RTFx: rtfx, FLEURS WER: fleurs_de, MCV WER: mcv_de}
  fr: {RTFx: rtfx, FLEURS WER: fleurs_fr, MCV WER: mcv_fr, MLS WER: mls_fr}
  it: {RTFx: rtfx, FLEURS WER: fleurs_it, MCV WER: mcv_it, MLS WER: mls_it}
  es: {RTFx: rtfx, FLEURS WER: fleurs_es, MCV WER: mcv_es, MLS WER: mls_es}
  pt: {RTFx: rtfx, FLEURS WER: fleurs_pt, MLS WER: mls_pt}
  nl: {RTFx: rtfx, FLEURS WER: fleurs_nl, MCV WER: mcv_nl, MLS WER: mls_nl}
  zh: {RTFx: rtfx, FLEURS CER: fleurs_zh, AISHELL-1 CER: aishell1_zh}
  hi: {RTFx: rtfx, Monsoon WER: monsoon_hi}
