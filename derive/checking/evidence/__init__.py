"""Try the obligations of a claim, and gather proofs, witnesses, rescuing facts and slips."""
