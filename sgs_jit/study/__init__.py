"""Studies: sweeps, comparison and tuning."""
