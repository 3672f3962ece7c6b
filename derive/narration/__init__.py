"""A derivation or verdicts as a document, in the author's notation."""
