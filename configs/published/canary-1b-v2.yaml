# @package _global_
# The leaderboard's launch script, which runs it on NeMo.
batch_size: 128
decoding: {method: ar}
