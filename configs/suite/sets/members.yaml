# The leaderboard's data sets, by preset. `labels` are shell patterns for a manifest's label, in lower case.
ami_cleaned:
  title: AMI-Cleaned
  labels: ["*open-asr-leaderboard_ami_cleaned_test"]
earnings22_cleaned_aa_chunked:
  title: Earnings22-Cleaned-AA-chunked
  labels: ["*earnings22?cleaned?aa?chunked*_test"]
gigaspeech_cleaned:
  title: Gigaspeech-Cleaned
  labels: ["*open-asr-leaderboard_gigaspeech_cleaned_test"]
librispeech_clean:
  title: LS Clean
  labels: ["*open-asr-leaderboard_librispeech_test.clean", "*esb-datasets-test-only*_librispeech_test.clean"]
librispeech_other:
  title: LS Other
  labels: ["*open-asr-leaderboard_librispeech_test.other", "*esb-datasets-test-only*_librispeech_test.other"]
spgispeech:
  title: SPGISpeech
  labels: ["*open-asr-leaderboard_spgispeech_test", "*esb-datasets-test-only*_spgispeech_test"]
voxpopuli_cleaned_aa:
  title: Voxpopuli-Cleaned-AA
  labels: ["*open-asr-leaderboard_voxpopuli_cleaned_aa_test"]
urgent2024:
  title: URGENT2024
  labels: ["*open-asr-leaderboard_urgent2024_test"]
monsoon_en_in:
  title: Monsoon en-IN
  labels: ["*monsoon*en?in*_test"]
ami:
  title: AMI
  labels: ["*open-asr-leaderboard_ami_test", "*esb-datasets-test-only*_ami_test"]
earnings22:
  title: Earnings22
  labels: ["*open-asr-leaderboard_earnings22_test", "*esb-datasets-test-only*_earnings22_test"]
gigaspeech:
  title: Gigaspeech
  labels: ["*open-asr-leaderboard_gigaspeech_test", "*esb-datasets-test-only*_gigaspeech_test"]
tedlium:
  title: Tedlium
  labels: ["*open-asr-leaderboard_tedlium_test", "*esb-datasets-test-only*_tedlium_test"]
voxpopuli:
  title: Voxpopuli
  labels: ["*open-asr-leaderboard_voxpopuli_test", "*esb-datasets-test-only*_voxpopuli_test"]
longform_earnings21:
  title: Earnings21
  labels: ["*asr-leaderboard-longform_earnings21_test"]
longform_earnings22:
  title: Earnings22
  labels: ["*asr-leaderboard-longform_earnings22_test"]
longform_tedlium:
  title: Tedlium
  labels: ["*asr-leaderboard-longform_tedlium_test"]
coraal_atl:
  title: CORAAL ATL
  labels: ["*coraal_atl_test"]
coraal_dca:
  title: CORAAL DCA
  labels: ["*coraal_dca_test"]
coraal_dcb:
  title: CORAAL DCB
  labels: ["*coraal_dcb_test"]
coraal_dta:
  title: CORAAL DTA
  labels: ["*coraal_dta_test"]
coraal_les:
  title: CORAAL LES
  labels: ["*coraal_les_test"]
coraal_prv:
  title: CORAAL PRV
  labels: ["*coraal_prv_test"]
coraal_roc:
  title: CORAAL ROC
  labels: ["*coraal_roc_test"]
coraal_vld:
  title: CORAAL VLD
  labels: ["*coraal_vld_test"]
mcv_de:
  title: MCV de
  language: de
  labels: ["*asr-leaderboard*-datasets_mcv_de_test"]
fleurs_de:
  title: FLEURS de
  language: de
  labels: ["*asr-leaderboard*-datasets_fleurs_de_test"]
mcv_fr:
  title: MCV fr
  language: fr
  labels: ["*asr-leaderboard*-datasets_mcv_fr_test"]
mls_fr:
  title: MLS fr
  language: fr
  labels: ["*asr-leaderboard*-datasets_mls_fr_test"]
fleurs_fr:
  title: FLEURS fr
  language: fr
  labels: ["*asr-leaderboard*-datasets_fleurs_fr_test"]
mcv_it:
  title: MCV it
  language: it
  labels: ["*asr-leaderboard*-datasets_mcv_it_test"]
mls_it:
  title: MLS it
  language: it
  labels: ["*asr-leaderboard*-datasets_mls_it_test"]
fleurs_it:
  title: FLEURS it
  language: it
  labels: ["*asr-leaderboard*-datasets_fleurs_it_test"]
mcv_es:
  title: MCV es
  language: es
  labels: ["*asr-leaderboard*-datasets_mcv_es_test"]
mls_es:
  title: MLS es
  language: es
  labels: ["*asr-leaderboard*-datasets_mls_es_test"]
fleurs_es:
  title: FLEURS es
  language: es
  labels: ["*asr-leaderboard*-datasets_fleurs_es_test"]
mls_pt:
  title: MLS pt
  language: pt
  labels: ["*asr-leaderboard*-datasets_mls_pt_test"]
fleurs_pt:
  title: FLEURS pt
  language: pt
  labels: ["*asr-leaderboard*-datasets_fleurs_pt_test"]
urgent2024_clean:
  title: URGENT2024-Clean
  labels: ["*open-asr-leaderboard_urgent2024_clean_test"]
mcv_nl:
  title: MCV nl
  language: nl
  labels: ["*asr-leaderboard*-datasets_mcv_nl_test"]
mls_nl:
  title: MLS nl
  language: nl
  labels: ["*asr-leaderboard*-datasets_mls_nl_test"]
fleurs_nl:
  title: FLEURS nl
  language: nl
  labels: ["*asr-leaderboard*-datasets_fleurs_nl_test"]
fleurs_zh:
  title: FLEURS zh
  language: zh
  labels: ["*asr-leaderboard*-datasets_fleurs_zh_test"]
aishell1_zh:
  title: AISHELL-1 zh
  language: zh
  labels: ["*asr-leaderboard*-datasets_aishell1_zh_test"]
monsoon_hi:
  title: Monsoon hi
  language: hi
  labels: ["*monsoon_hi_test*_test", "*monsoon*-hi-in*_test"]
