"""Typed formulas as numbers: one interpreter, on instances that are built to meet the facts.

Every value is an array whose last two axes are its rows and columns. The axes before them are
batches, each new one on the left: the instances, then an axis for each running index, each
stencil of a derivative and each sample space. So a formula is evaluated once for all of them.
"""
