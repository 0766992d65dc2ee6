# MAH for a differential drive.
agent: mah
steps: 6_000_000
network: {features: 192, discount: 0.9}
replay: 150_000
priority: 0.6
random_actions: 0.4
random_spread: 6
n_step: 3
relabel_successes: 0.05
