# @package _global_
# The leaderboard's launch script.
batch_size: 1024
decoding: {method: ar}
