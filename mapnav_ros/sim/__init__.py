"""Embedded worlds and sensors."""
