path: hf-audio/open-asr-leaderboard-multilingual-datasets
name: aishell1_zh
split: test
language: zh
