"""Poses, scans, errors, settings files and other pieces that every layer uses."""
