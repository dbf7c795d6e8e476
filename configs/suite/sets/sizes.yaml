# What tells a published set from a partial copy of it, by data set preset.
#   rows          the set's count
#   scored_rows   what the filter for empty references leaves of them
#   least_rows    the fewest that a whole copy can have; by default 1% under those counts
#   words         the range of the normalized references over the scoring versions
#   scored_words  their exact count, by scoring version; for Chinese, in characters
# The counts under 2026-11 and those of the multilingual sets are from a run of the leaderboard's code of 20 November
# 2026, in github.com/amphionspace/open-audio-llm. In the other languages the count of words depends on the hypotheses.
ami: {rows: 12643, least_rows: 11500}
ami_cleaned: {rows: 7805, scored_rows: 7715, least_rows: 7715, scored_words: {"2026-11": 82348}}
earnings22: {least_rows: 2710}
earnings22_cleaned_aa_chunked: {rows: 341, scored_rows: 341, least_rows: 341, scored_words: {"2026-11": 15396}}
gigaspeech: {least_rows: 18768}  # it holds the cleaned set
gigaspeech_cleaned: {rows: 18768, scored_rows: 18757, least_rows: 18757, scored_words: {"2026-11": 397143}}
librispeech_clean:
  rows: 2620
  scored_rows: 2620
  least_rows: 2620
  words: [52900, 53100]
  scored_words: {"2026-03": 53027, "2026-08": 53004, "2026-11": 53000}
librispeech_other: {rows: 2939}
longform_earnings21: {rows: 44, least_rows: 44}
longform_earnings22: {rows: 125, least_rows: 125}
monsoon_en_in: {rows: 2102, scored_rows: 2102, scored_words: {"2026-11": 48869}}
spgispeech: {rows: 39341, scored_rows: 39341, scored_words: {"2026-11": 968595}}
tedlium: {least_rows: 1100}
urgent2024: {rows: 1000, scored_rows: 1000, scored_words: {"2026-11": 18545}}
urgent2024_clean: {rows: 1000, scored_rows: 1000, scored_words: {"2026-11": 18545}}
voxpopuli: {rows: 1842}
voxpopuli_cleaned_aa: {rows: 628, scored_rows: 628, scored_words: {"2026-11": 17781}}

aishell1_zh: {scored_rows: 7176, scored_words: {"2026-11": 104765}}
fleurs_zh: {scored_rows: 945, scored_words: {"2026-11": 34527}}
monsoon_hi: {least_rows: 468}  # it has so many speakers
fleurs_de: {scored_rows: 862}
fleurs_es: {scored_rows: 908}
fleurs_fr: {scored_rows: 676}
fleurs_it: {scored_rows: 865}
fleurs_nl: {scored_rows: 364}
fleurs_pt: {scored_rows: 919}
mcv_de: {scored_rows: 13511}
mcv_es: {scored_rows: 13221}
mcv_fr: {scored_rows: 14760}
mcv_it: {scored_rows: 8951}
mcv_nl: {scored_rows: 1699}
mls_es: {scored_rows: 1527}
mls_fr: {scored_rows: 1449}
mls_it: {scored_rows: 657}
mls_nl: {scored_rows: 628}
mls_pt: {scored_rows: 192}
