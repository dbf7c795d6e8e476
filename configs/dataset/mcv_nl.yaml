path: hf-audio/open-asr-leaderboard-multilingual-datasets
name: mcv_nl
split: test
language: nl
