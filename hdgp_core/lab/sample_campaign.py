"""A simulated campaign: an invented coupling reaction, with a yield to raise and a cost to cut."""

import numpy as np
import pandas as pd

from hdgp_core.campaign.campaign import Campaign
from hdgp_core.space.parameters import Choice, Integer, Parameter, Real

LABEL = "A simulated reaction, three rounds in"
ABOUT = "Simulated: an invented coupling reaction, with noise of σ = 1.5 in the yield."
# Each ligand's highest yield, best temperature, and price.
LIGANDS = {
    "XPhos": (96, 85, 9.0),
    "SPhos": (84, 70, 5.0),
    "dppf": (66, 95, 2.5),
    "PPh3": (48, 75, 0.5),
}
SPACE: dict[str, Parameter] = {
    "temp": Real(40, 120, step=5),
    "hours": Integer(1, 12),
    "loading": Real(0.1, 10, log=True),
    "ligand": Choice(LIGANDS),
}
ROUNDS, BATCH, NOISE, CHARRING_TEMP = 3, 6, 1.5, 115


def simulate(settings: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Returns the settings with their results. From 115 degrees the mixture chars and fails."""
    known = settings["ligand"].map(lambda name: LIGANDS.get(name, LIGANDS["PPh3"]))
    ceiling, best_temp, price = np.array(known.tolist()).T
    temp, hours, loading = settings[["temp", "hours", "loading"]].to_numpy(dtype=float).T
    rate = 0.3 * np.abs(loading) ** 0.4 * np.exp(-(((temp - best_temp) / 30) ** 2))
    noise = np.random.default_rng(seed).normal(0, NOISE, len(settings))
    yields = (-ceiling * np.expm1(-rate * hours) + noise).clip(0, 100).round(1)
    results = {
        "yield": np.where(temp >= CHARRING_TEMP, "failed", yields.astype(object)),
        "cost": (loading * (3 + price) + hours * temp / 50).round(1),
    }
    return settings.assign(**results)


def sample_campaign() -> Campaign:
    """Returns the simulated campaign after its first three rounds."""
    campaign = Campaign(SPACE, {"yield": "maximize", "cost": "minimize"}, ["temp + 5*hours <= 150"])
    for number in range(ROUNDS):
        campaign.tell(simulate(campaign.ask(BATCH), number))
    return campaign
