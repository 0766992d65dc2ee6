"""The Navigator: a goal and observations in, safe commands out."""
