"""Speed and scale on generated data: `python -m benchmarks`. Figures: `python -m benchmarks.papers`."""
