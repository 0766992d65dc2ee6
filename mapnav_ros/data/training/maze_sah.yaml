# SAH: MAH that is shown neither map nor goal.
agent: sah
body: walker
mode: direct
walker: {step_limit: 25}
steps: 500_000
network: {hidden: 96, discount: 0.9}
n_step: 3
priority: 0.6
random_actions: 0.4
random_spread: 3
learning_rate: 0.003
