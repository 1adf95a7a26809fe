"""A pass of the network, then one more for each periodic component that it proposes.

Such a component is continued far past the rows, so a false one is a confident error. It stays only
if it makes the rows far likelier than the kernel without it does.
"""

import math
import time
from dataclasses import dataclass

import torch

from hdgp_core.ahgp.checkpoints import Checkpoint
from hdgp_core.ahgp.inference import (
    NetworkFit,
    network_inputs,
    on_cube,
    pooled_on_cube,
    reading_notes,
    rows_to_read,
    varying,
)
from hdgp_core.ahgp.network import PeriodicNetwork, Prediction
from hdgp_core.ahgp.periodic_components import PeriodicComponents
from hdgp_core.ahgp.periodic_stage import ScoredPeaks
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.minimizer import Stop

MOST_COMPONENTS, FEWEST_ROWS = 4, 20
LEAST_LOG_ODDS = 0.0
# In nats. Beyond this, a component pays ln(rows · inputs) for being the best of so many.
LEAST_EVIDENCE = 5.0


@dataclass(frozen=True)
class PeakTrial:
    """One round of the search, about the peak that the network thought likeliest."""

    peaks: ScoredPeaks
    input: int
    chance: float  # the network's, that the peak is a true period
    evidence: float | None  # the gain in log-likelihood, if the period was tried
    needed: float

    @property
    def is_kept(self) -> bool:
        return self.evidence is not None and self.evidence > self.needed


@torch.no_grad()
def search_periods(data: Dataset, checkpoint: Checkpoint) -> tuple[NetworkFit, list[PeakTrial]]:
    """Returns the fit and the peaks tried. There are none if the weights have no periodic stage."""
    began, network = time.perf_counter(), checkpoint.network
    sample = rows_to_read(data, network)
    X, y = network_inputs(sample, network)

    def calibrated(prediction: Prediction) -> ExactPosterior:
        predicted = on_cube(prediction, sample)
        return calibrate(data, predicted.shape, predicted.noise_ratio)

    def evidence_of(model: ExactPosterior) -> float:  # the sample has no copies to count twice
        return sample.rows * ExactPosterior.of(sample, model.kernel, model.noise).log_likelihood

    quickly = torch.inference_mode()  # but not for the posterior, whose slopes may be asked for
    prediction = quickly(network.forward)(X, y)
    posterior, periodic = calibrated(prediction), None
    pooled = pooled_on_cube(network, prediction, X, sample)
    trials: list[PeakTrial] = []
    needed = LEAST_EVIDENCE + math.log(sample.rows * X.shape[-1])
    while isinstance(network, PeriodicNetwork) and sample.rows >= FEWEST_ROWS:
        peaks = quickly(network.score_peaks)(prediction)
        is_new = peaks.apart_from(periodic)
        if data.bends is not None:  # a period in a logarithm is none in the input
            is_new = is_new & (data.bends[varying(sample)] == 0).to(is_new.device)[:, None]
        log_odds, place = peaks.log_odds.masked_fill(~is_new, -math.inf).flatten(1).max(1, True)
        along, frequency = place // is_new.shape[-1], peaks.frequencies.flatten(1).gather(1, place)
        evidence = None
        if log_odds > LEAST_LOG_ODDS:
            periodic = (
                PeriodicComponents(along, frequency)
                if periodic is None
                else periodic.and_also(along, frequency)
            )
            prediction = quickly(network.with_periodic)(X, y, periodic, prediction)
            trial = calibrated(prediction)
            evidence = evidence_of(trial) - evidence_of(posterior)
        index = int(varying(sample).nonzero()[int(along)])
        trials.append(PeakTrial(peaks, index, float(log_odds.sigmoid()), evidence, needed))
        if trials[-1].is_kept:
            posterior = trial
        if not trials[-1].is_kept or len(trials) == MOST_COMPONENTS:
            break
    seconds, notes = time.perf_counter() - began, reading_notes(data, checkpoint)
    return NetworkFit(posterior, Stop.PREDICTED, seconds, notes=notes, pooled=pooled), trials
