"""The leaderboard and the other tables."""
