path: hf-audio/open-asr-leaderboard
name: urgent2024_clean
split: test
