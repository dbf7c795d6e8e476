path: hf-audio/open-asr-leaderboard-multilingual-datasets
name: mls_nl
split: test
language: nl
