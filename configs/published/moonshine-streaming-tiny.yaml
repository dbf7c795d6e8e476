# @package _global_
# The leaderboard's launch script. It runs in float16.
batch_size: 1024
decoding: {method: ar}
