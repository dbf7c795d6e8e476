# @package _global_
# The leaderboard's launch script.
batch_size: 160
decoding: {method: ar, max_new_tokens: 200}
model:
  # Its script's date is not the model card's.
  system_prompt: |-
    Knowledge Cutoff Date: April 2024.
    Today's Date: December 19, 2024.
    You are Granite, developed by IBM. You are a helpful AI assistant
