"""The figures in docs/accuracy.md and docs/speed.md. Run `python -m benchmarks --help`."""
