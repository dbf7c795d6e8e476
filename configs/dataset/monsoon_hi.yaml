# The leaderboard's scripts use this id; its pages call the set MonsoonASR-Open-ASR-leaderboard-hi-IN.
path: VoiceArena/Monsoon_hi_test
split: test
language: hi
text_column: lattice # the accepted spellings of each stretch of the reference
