"""A benchmarking harness for the Open ASR Leaderboard."""

__version__ = "0.3.0"
