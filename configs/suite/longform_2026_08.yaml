title: English long-form, with TED-LIUM
scoring: "2026-08"
members: [longform_earnings21, longform_earnings22, longform_tedlium, coraal_atl, coraal_dca, coraal_dcb, coraal_dta,
  coraal_les, coraal_prv, coraal_roc, coraal_vld]
groups:
  coraal:
    title: CORAAL
    rows: 271
    members: [coraal_atl, coraal_dca, coraal_dcb, coraal_dta, coraal_les, coraal_prv, coraal_roc, coraal_vld]
published: [longform_2026_03]

csv:
  Long-form:
    Average: mean
    RTFx: rtfx
    earnings21: longform_earnings21
    earnings22: longform_earnings22
    tedlium: longform_tedlium
    coraal_ATL: coraal_atl
    coraal_DCA: coraal_dca
    coraal_DCB: coraal_dcb
    coraal_DTA: coraal_dta
    coraal_LES: coraal_les
    coraal_PRV: coraal_prv
    coraal_ROC: coraal_roc
    coraal_VLD: coraal_vld
