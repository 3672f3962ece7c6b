"""Documents with formulas, and their printers: text, Markdown, LaTeX and PDF."""
