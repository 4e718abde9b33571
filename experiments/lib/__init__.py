"""What only the scripts in `experiments/` use: studies, baselines that do not learn, figures."""
