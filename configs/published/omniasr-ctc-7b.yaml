# @package _global_
# The leaderboard's launch script. It takes 128 on SPGISpeech.
batch_size: 64
decoding: {method: ctc}
