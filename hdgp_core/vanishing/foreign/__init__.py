"""Other libraries' GPs, as `diagnose` reads, scores and repairs them."""
