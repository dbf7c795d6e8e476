path: hf-audio/open-asr-leaderboard-multilingual-datasets
name: fleurs_zh
split: test
language: zh
