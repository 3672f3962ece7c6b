"""The slips that authors make, undone: each formula that differs from a claim by one small edit."""
