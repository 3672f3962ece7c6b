"""Go through a text in order: judge its displays, and record what its formulas introduce."""
