# @package _global_
# The leaderboard's launch script, which runs the model in NeMo.
batch_size: 128
decoding: {method: ctc}
