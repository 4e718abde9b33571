"""Code that only the scripts in `experiments/` use: studies, untrained baselines and figures."""
