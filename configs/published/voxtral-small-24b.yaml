# @package _global_
# The leaderboard's launch script.
batch_size: 32
dtype: float16
decoding: {method: ar, max_new_tokens: 500}
