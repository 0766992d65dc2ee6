"""The `mapnav` command: argument handling and printing only."""
