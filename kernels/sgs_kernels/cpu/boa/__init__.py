"""The Bayesian Optimization Algorithm (Pelikan, Goldberg and Cantú-Paz, 1999)."""
