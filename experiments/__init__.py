"""The comparisons of both papers, rerun. `python -m experiments --help` says how."""
