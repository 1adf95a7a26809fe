"""Users' text inside Markdown, and the glossary."""

import re

# Links, images, emoji codes, formulas and HTML all need one of these. A backslash would not stop
# an autolink; a code span stops everything.
ACTIVE = re.compile(r"[][<>*_`$~\\&#|@!]|:(?!$)|\w\.[a-zA-Z]|--")
BULLET = re.compile(r"[-+=]+|\d+[.)]")  # active only as the first word

STARTS_EXPLAINED = (
    "The **start** ℓ₀ is the value that every lengthscale has before training, with each of the d "
    "inputs scaled to [0, 1]. GPyTorch starts at ln 2 = 0.693. BoTorch starts at 0.2048√d, the "
    "mode of its prior. Xu et al. propose √d."
)
GLOSSARY = {
    "lengthscale": "**Lengthscale ℓ:** how far an input must change before the function changes "
    "much. A short lengthscale lets the function vary quickly. A very long one means that the "
    "input has no effect.",
    "start": f"{STARTS_EXPLAINED} Papenmeier et al. use 0.1√d.",
    "kernel": "**Kernel:** the correlation between the function's values at two points that lie ρ "
    "lengthscales apart. SE (squared exponential) falls as exp(−ρ²/2). Matérn-5/2 falls far more "
    "slowly, roughly as exp(−√5ρ).",
    "ahgp": "**AHGP** (amortized hyperparameter inference for GPs) is a neural network that reads "
    "a table and predicts its kernel in one pass, with no optimization.",
    "arm": "An **arm** is one of the methods being compared, with its own settings. All arms get "
    "the same problem and the same initial data.",
    "method": "**AHGP** predicts the kernel in one pass of a neural network. **Refined** also "
    "optimizes several kernels, and averages the models by how well they predict. **Optimized** "
    "trains one plain GP, with the kernel, start and optimizer that you choose.",
    "target_scale": "**Target's scale:** whether the model fits the target as measured, or its "
    "logarithm. A logarithm suits a target that spans orders of magnitude.",
    "dimension": "**Dimension d:** the number of inputs.",
    "gradient": "**Gradient magnitude:** the size of the gradient that the optimizer sees at its "
    "first step, ‖∂(log p/n)/∂r‖. Here ℓ = softplus(r), the amplitude is 1 and the noise variance "
    "is ln 2, as in GPyTorch.",
    "optimizer": "**Adam** rescales its steps, so it can follow gradients down to about its "
    "ε = 10⁻⁸. **L-BFGS-B** stops once the gradient is under 10⁻⁵.",
    "prior": "**Prior** on the lengthscales. Hvarfner's prior is log-normal, grows with √d, and is "
    "BoTorch's default. Gamma(3, 6) was BoTorch's default before version 0.12. Xu et al. only "
    "bound the lengthscales, and put a prior on the amplitude.",
    "convention": "**Convention:** Xu et al. write SE as exp(−ρ²) and GPyTorch as exp(−ρ²/2), so "
    "Xu's ℓ is √2 times GPyTorch's. Matérn is the same in both.",
    "xi": "**Threshold ξ:** each pair of points adds one term to the gradient. A term that is "
    "smaller than ξ counts as **lost**, because round-off or the optimizer treats it as zero.",
    "scale": "**The inputs' scale,** as the kernel sees them. The same start can be safe on one "
    "scale and dead on another: z-scores lie 3.5 times as far apart as points on the unit cube.",
    "explore": "**Explore:** suggest the experiments that teach the model most, in place of those "
    "that promise the best result.",
    "seed": "**Seed:** fixes the random numbers, so that the same seed gives the same result. The "
    "page's link includes the seed.",
    "points": "**Points n:** the number of training points. The two closest points decide how "
    "large the gradient is.",
    "importance": "**Importance:** the share of the target's variance that changes when this "
    "input alone is redrawn. An interaction counts for each input in it, so shares can add up to "
    "more than 100%.",
    "near_best": "The search for the next point also starts near the best points so far "
    "(Papenmeier et al. 2025). This tends to add points close to earlier ones, which can give a "
    "dead model a gradient again. Xu et al. do not use it.",
    "guess": "**The model's guess:** HDGP's default keeps one model in which few inputs matter, "
    "and one in which all do. The badge says which of the two the results so far support. It can "
    "change as results come in.",
    "prior_mean": "**Prior mean:** what the GP expects far from all data. Expecting the worst "
    "value seen keeps the search near what has worked.",
    "warm": "A **warm start:** each fit begins at the hyperparameters that the previous step "
    "found, and takes only a few optimizer steps.",
    "noise": "**Noise:** the standard deviation of the error added to each measurement, as a "
    "multiple of the initial values' standard deviation. The charts show the noise-free value at "
    "the point that measured best.",
    "initial": "**Initial points** are measured before the model chooses any. By default there are "
    "twice as many as inputs, but at least 5 and at most 20.",
    "problem": "A number in brackets is how many inputs affect the function. “In 300” means that "
    "inputs with no effect are added, to make 300 in all.",
    "sweep": "A **sweep** runs several arms (methods) on several problems, with several seeds.",
    "acquisition": "**Acquisition function:** a score for how useful it would be to measure a "
    "point. The point with the highest score is measured next. EI is the expected improvement, and "
    "UCB the upper confidence bound.",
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
