"""Learned agents, their tree search and their checkpoints."""
