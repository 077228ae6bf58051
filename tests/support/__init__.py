"""Things that tests make for themselves: videos, servers, messages."""
