# @package _global_
# The leaderboard's launch script.
batch_size: 256
decoding: {method: ar, max_new_tokens: 2048}
