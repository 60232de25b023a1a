"""Any tool's transform: chains, Jacobians, fold repair, inversion, and applying one. No torch, no files."""
