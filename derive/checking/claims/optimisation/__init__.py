"""Claims about a problem: its Lagrangian, its optimum, its dual and the steps that solve it."""
