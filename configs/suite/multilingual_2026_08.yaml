title: Multilingual, five languages
scoring: "2026-08"
members: [mcv_de, fleurs_de, mcv_fr, mls_fr, fleurs_fr, mcv_it, mls_it, fleurs_it, mcv_es, mls_es, fleurs_es, mls_pt,
  fleurs_pt]
published: [multilingual_2026_10]

csv:
  de: {RTFx: rtfx, FLEURS WER: fleurs_de, MCV WER: mcv_de}
  fr: {RTFx: rtfx, FLEURS WER: fleurs_fr, MCV WER: mcv_fr, MLS WER: mls_fr}
  it: {RTFx: rtfx, FLEURS WER: fleurs_it, MCV WER: mcv_it, MLS WER: mls_it}
  es: {RTFx: rtfx, FLEURS WER: fleurs_es, MCV WER: mcv_es, MLS WER: mls_es}
  pt: {RTFx: rtfx, FLEURS WER: fleurs_pt, MLS WER: mls_pt}
  multilingual:
    RTFx: rtfx
    de_covost: mcv_de
    de_fleurs: fleurs_de
    fr_covost: mcv_fr
    fr_mls: mls_fr
    fr_fleurs: fleurs_fr
    it_covost: mcv_it
    it_mls: mls_it
    it_fleurs: fleurs_it
    es_covost: mcv_es
    es_mls: mls_es
    es_fleurs: fleurs_es
    pt_mls: mls_pt
    pt_fleurs: fleurs_pt
    Avg: mean
