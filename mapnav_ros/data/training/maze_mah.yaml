# MAH for the walker, on the context of our direct variant.
agent: mah
body: walker
mode: direct
steps: 1_500_000
priority: 0.6
random_actions: 0.4
random_spread: 3
learning_rate: 0.003
