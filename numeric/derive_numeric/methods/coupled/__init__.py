"""Methods for functions of affine arguments that couple the weights."""
