"""Which symbols are the variables, and which relations are the constraints."""
