# What tells a published set from a partial copy of it, by data set preset.
# `rows` is the set's count. `least_rows` is what remains after the filter for empty references; where that count
# is not known, it is 1% under `rows`. `words` is the range of the normalized references over the scoring versions.
ami: {rows: 12643, least_rows: 11500}
ami_cleaned: {rows: 7805, least_rows: 7715}
earnings22: {least_rows: 2710}
earnings22_cleaned_aa_chunked: {rows: 341, least_rows: 341}
gigaspeech: {least_rows: 18768}  # it holds the cleaned set
gigaspeech_cleaned: {rows: 18768, least_rows: 18757}
librispeech_clean: {rows: 2620, least_rows: 2620, words: [52900, 53100]}
librispeech_other: {rows: 2939}
longform_earnings21: {rows: 44, least_rows: 44}
longform_earnings22: {rows: 125, least_rows: 125}
monsoon_en_in: {rows: 2102}
spgispeech: {rows: 39341}
tedlium: {least_rows: 1100}
urgent2024: {rows: 1000}
voxpopuli: {rows: 1842}
voxpopuli_cleaned_aa: {rows: 628}
