# @package _global_
# The leaderboard's launch script. Its instruction is worded otherwise than the default here.
batch_size: 64
decoding: {method: ar, max_new_tokens: 256}
