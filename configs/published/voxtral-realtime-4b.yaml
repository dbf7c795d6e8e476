# @package _global_
# The leaderboard's launch script.
batch_size: 128
decoding: {method: ar}
