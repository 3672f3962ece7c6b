"""What is spliced, by its source, into generated solvers.

The modules here serve every solver: inputs, the certificate and the driver. Each folder but
`linalg` holds one family of algorithms.
"""
