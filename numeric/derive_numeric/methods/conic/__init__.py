"""The general method: a conic model, two libraries, and the interior-point method."""
