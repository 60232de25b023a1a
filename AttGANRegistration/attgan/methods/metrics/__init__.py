"""What a registration optimises: local NCC, mutual information and MIND; and how two contrasts relate."""
