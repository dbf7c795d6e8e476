path: hf-audio/open-asr-leaderboard-multilingual-datasets
name: fleurs_nl
split: test
language: nl
