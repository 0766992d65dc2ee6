"""The protocols of `mapnav eval maze`. docs/maze_evaluation.md gives their rules."""
