# MMN for the walker, our direct variant. Keys that are left out have the defaults of docs/training.md.
body: walker
mode: direct
steps: 1_500_000
random_actions: 0.1
search: {q_weight: 6, prior_weight: 0.8}
deployed_search: {simulations: 100, q_weight: 10, prior_weight: 0.8, temperature: 0.25}
learning_rate: 0.003
priority: 0.4
