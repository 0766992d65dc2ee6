# MMN as the paper has it: one context for each goal, no baseline, and visit counts as the policy.
body: walker
mode: direct
variant: paper
walker: {step_limit: 25}
steps: 1_500_000
network: {context_in_encoder: false, hidden: 96, discount: 0.9}
search: {simulations: 24, policy: visits, exploration: 0.7, temperature: 0.5, root_noise: 0.2}
deployed_search: {simulations: 100, policy: visits, temperature: 0.25}
random_actions: 0.02
n_step: 3
cut_returns: false
learning_rate: 0.003
decoding_weight: 0.5
