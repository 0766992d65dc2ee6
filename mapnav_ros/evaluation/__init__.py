"""Protocols, statistics and pictures."""
