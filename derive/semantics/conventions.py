"""Every letter that means something by custom. Elsewhere, no letter is special.

What the text states overrides these, and `docs/notation.md` lists them.
"""

INDICES = frozenset("ijklt")  # run over their axis even where no range is stated
ONES, IDENTITY, KRONECKER, INCREMENT, SIGMOID = "e", "I", "delta", "Delta", "sigma"
THRESHOLD = "S"  # S_t(x) is soft thresholding
PROX, ORDERS = "prox", ("O", "o")  # the second of a remainder
BARRIERS = ("iota", "i")  # with a condition beneath: 0 where it holds, and else infinite
PROJECTIONS, BALL = ("P", "Pi"), "B"  # with a set beneath, in a text that speaks of projections
MEAN, DEVIATION = "mu", "sigma"  # with a random variable beneath
GAMMA, DIVERGENCE = "Gamma", "KL"
ENTROPY, INFORMATION = "H", "I"  # of capitals, in a text that speaks of entropy
DIFFERENTIAL = "d"
SIMPLEX = "Delta"  # as the name of a set
FEATURE_MAPS = ("phi", "varphi", "Phi", "psi")
KERNELS = ("K", "k", "kappa")
# Before a bracket, one of these is not taken for a factor.
FUNCTIONS = ("f", "g", "h", "F", "H", "L", "ell", "Omega", SIGMOID, *FEATURE_MAPS)
OBJECTIVES = ("J", "L", "E", "F", "G", "R", "S", "Q", "f", "g", "ell")
LAGRANGIAN = "L"
EXPECTATION, NORMAL, PROBABILITIES = "E", "N", ("P", "p", "Pr", "Prob")
# The tie-break between sets of variables that fit equally well.
WEIGHTS = ("w", "omega", "theta", "beta", "W", "Theta")
BESIDE_WEIGHTS = ("b", "xi", "zeta", "rho")
OTHER_VARIABLES = ("alpha", "x")
# The n of a mean, (1/n) sum, counts its terms, where the gamma of (1/gamma) sum is a weight.
SAMPLE_COUNTS, FEATURE_COUNTS = ("n", "m", "N", "M", "ell", "l"), ("n", "d", "p")
