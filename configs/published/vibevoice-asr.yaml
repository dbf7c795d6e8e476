# @package _global_
# The leaderboard's launch script. It takes 32 on VoxPopuli.
batch_size: 64
decoding: {method: ar, max_new_tokens: 225}
