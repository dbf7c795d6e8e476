# @package _global_
# The leaderboard's launch script. It runs in float16.
batch_size: 512
decoding: {method: ar}
