"""Networks, evidence and generators."""
