"""UCS, the rule learner."""
