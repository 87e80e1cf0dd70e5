"""The Bayesian Optimization Algorithm. The name `sgs_jit.boa` belongs to its function."""
