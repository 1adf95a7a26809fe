"""Users' text inside Markdown, and the glossary."""

import re

# Links, images, emoji codes, formulas and HTML all need one of these. A backslash would not stop
# an autolink; a code span stops everything.
ACTIVE = re.compile(r"[][<>*_`$~\\&#|@!]|:(?!$)|\w\.[a-zA-Z]|--")
BULLET = re.compile(r"[-+=]+|\d+[.)]")  # active only as the first word

GLOSSARY = {
    "lengthscale": "**Lengthscale ℓ:** how far an input must change before the function can. A "
    "short one lets it wiggle; a very long one switches the input off.",
    "start": "**Start ℓ₀:** the value that every lengthscale has before training, on the unit "
    "cube. GPyTorch starts at ln 2; Xu et al. propose √d.",
    "kernel": "**Kernel:** the correlation of two points, given their distance ρ. SE falls as "
    "exp(−ρ²/2); Matérn-5/2 far more slowly, as exp(−√5ρ).",
    "dimension": "**Dimension d:** the number of inputs.",
    "gradient": "**Gradient magnitude:** ‖∂(log p/n)/∂r‖ with ℓ = softplus(r), at the start, with "
    "amplitude 1 and noise ln 2. It is what the optimizer sees.",
    "optimizer": "**Adam** rescales its steps, so it can follow gradients down to about its "
    "ε = 10⁻⁸. **L-BFGS-B** stops once the gradient is under 10⁻⁵.",
    "prior": "**Prior** on the lengthscales. Hvarfner's is log-normal and grows with √d, and is "
    "BoTorch's default. Gamma(3, 6) was its default before version 0.12. Xu et al. only "
    "bound the lengthscales, and put a prior on the amplitude.",
    "convention": "**Convention:** Xu et al. write SE as exp(−ρ²) and GPyTorch as exp(−ρ²/2), so "
    "Xu's ℓ is √2 times GPyTorch's. Matérn is the same in both.",
    "xi": "**Threshold ξ:** how small a pair's term in the gradient must be to count as lost.",
    "scale": "**The inputs' scale,** as the kernel sees them. A start means nothing without it: "
    "z-scores lie 3.5 times as far apart as points on the unit cube.",
    "explore": "**Explore:** choose the runs that teach the model most, not the most promising.",
    "seed": "**Seed:** fixes the random draws. The page's address keeps it, with every setting.",
    "points": "**Points n:** the size of the training set. Its closest pair sets the gradient.",
    "importance": "**Importance:** the share of the target's variance that changes when this "
    "input alone is redrawn. An interaction counts for each input in it, so shares can add up to "
    "more than 100%.",
    "near_best": "Start the search for the next point near the best points too (Papenmeier et "
    "al. 2025). That makes close pairs, which can revive a dead model. Xu et al. do without it.",
    "prior_mean": "**Prior mean:** what the GP expects far from all data. Expecting the worst "
    "value seen keeps the search near what has worked.",
    "warm": "A **warm** fit starts from the last step's hyperparameters, and takes few steps.",
    "noise": "**Noise** added to each measurement, as a multiple of the initial values' spread. "
    "The best value shown is the true one at the point that measured best.",
    "acquisition": "**Acquisition:** what trying a point is worth. The next point is its maximum.",
}


def literal(text: str) -> str:
    """Markdown that shows `text` as it is: any word that Markdown might act on becomes code."""
    return " ".join(
        _code(word) if ACTIVE.search(word) or (not place and BULLET.fullmatch(word)) else word
        for place, word in enumerate(text.split())
    )


def _code(word: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", word)), default=0) + 1)
    return f"{fence} {word} {fence}"
