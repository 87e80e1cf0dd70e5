"""The experiments of Mengshoel, Roth and Wilkins. scripts/rerun-paper runs them."""
