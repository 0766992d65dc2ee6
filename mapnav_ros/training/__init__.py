"""Actor, replay and learner."""
