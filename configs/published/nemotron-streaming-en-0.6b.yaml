# @package _global_
# The leaderboard's launch script.
batch_size: 64
decoding: {method: ar}
