# MMN for the walker, given the true cost-to-go.
body: walker
mode: guided
walker: {longest_walk: 12}
steps: 1_500_000
random_actions: 0.1
search: {q_weight: 6, prior_weight: 0.8}
deployed_search: {simulations: 100, q_weight: 10, prior_weight: 0.8, temperature: 0.25}
learning_rate: 0.003
priority: 0.4
