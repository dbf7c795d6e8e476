"""The files of a submission to the leaderboard. Nothing here uploads anything."""
