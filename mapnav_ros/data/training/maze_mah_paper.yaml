# MAH on the paper's context, with the widths and discount of maze_mmn_paper.
agent: mah
body: walker
mode: direct
variant: paper
walker: {step_limit: 25}
steps: 1_500_000
network: {context_in_encoder: false, hidden: 96, discount: 0.9}
n_step: 3
priority: 0.6
random_actions: 0.4
random_spread: 3
learning_rate: 0.003
