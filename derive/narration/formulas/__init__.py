"""The pretty-printer: index expressions as formulas, in their author's notation."""
