"""Methods that need only gradients and proximal maps."""
