"""The one motion model of each body."""
