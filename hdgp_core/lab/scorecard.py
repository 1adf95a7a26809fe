"""The benchmarks' rows as summary tables, beside the figures of Liu et al.'s appendix."""

import numpy as np
import pandas as pd

UCI_SETS = ("boston", "concrete", "energy", "wine", "yacht", "kin8nm", "naval", "power")
RATED_SETS = [name for name in UCI_SETS if name != "naval"]  # the paper prints it to one digit
# Their Tables 5, 6 and 7, in the order of UCI_SETS. "sparse" is their sparse SM, at 10%.
THEIRS = {
    "rmse": {
        "ahgp": (2.723, 3.448, 0.515, 0.580, 0.460, 0.199, 0.002, 4.234),
        "smp": (2.710, 3.695, 0.483, 0.580, 0.681, 0.085, 0.000, 2.977),
        "sm": (2.960, 3.573, 0.488, 0.577, 0.868, 0.080, 0.000, 3.250),
        "sparse": (3.027, 4.747, 0.503, 0.661, 0.821, 0.080, 0.001, 4.097),
    },
    "log_likelihood": {
        "ahgp": (-2.367, -3.460, -0.837, -0.321, -0.997, 0.192, 5.393, -3.112),
        "smp": (-2.538, -2.690, -1.079, -0.410, -1.500, 1.020, 6.211, -2.475),
        "sm": (-2.649, -2.656, -1.059, -0.427, -1.573, 1.119, 6.157, -2.591),
        "sparse": (-3.527, -3.435, -1.103, -4.331, -1.526, 0.655, 5.433, -3.831),
    },
    "seconds": {
        "ahgp": (1.24, 2.66, 1.78, 14.04, 0.22, 13.13, 25.25, 7.19),
        "smp": (1731.96, 3307.03, 424.39, 3961.91, 61.56, 2999.11, 17070.97, 2131.19),
        "sm": (83.56, 545.08, 43.05, 1629.73, 18.68, 3391.64, 915.49, 1869.34),
        "sparse": (60.16, 138.01, 76.30, 397.35, 64.87, 350.49, 786.15, 314.33),
    },
}
THEIR_BEST_RMSE = (2.710, 3.448, 0.472, 0.577, 0.460, 0.080, 0.000, 2.922)  # Tables 5 and 8
INDUCING_PERCENTS = (10, 20, 40, 60, 80, 100)
THEIR_SWEEP = {  # Table 11
    "rmse": (4.747, 4.277, 3.988, 3.878, 3.818, 3.704),
    "log_likelihood": (-3.435, -3.155, -2.999, -2.870, -2.699, -2.690),
    "seconds": (138.01, 261.36, 620.73, 876.00, 1144.39, 1818.10),
}


def by_set(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Sets down, methods across, averaged over splits."""
    return rows.pivot_table(measure, "set", "method", sort=False)


def geometric_ratio(table: pd.DataFrame, peer: pd.Series) -> pd.Series:
    """Returns the geometric mean of each column's ratio to the peer."""
    return np.exp(np.log(table.div(peer, axis=0)).mean())


def tables_summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns each method's error, coverage and speed over all tables, against its peers'."""
    rmse, seconds = by_set(rows, "rmse"), by_set(rows, "seconds")
    likelihood, counts = (
        by_set(rows, "log_likelihood"),
        rows.groupby("method")[["covered", "tested"]].sum(),
    )
    return pd.DataFrame(
        {
            "RMSE / BoTorch": geometric_ratio(rmse, rmse["botorch"]),
            "worst table": rmse.div(rmse["botorch"], axis=0).max(),
            "RMSE / blind": geometric_ratio(rmse, rmse["blind"]),
            "RMSE / control": geometric_ratio(rmse, rmse["control-100"]),
            "log-lik. − BoTorch": likelihood.sub(likelihood["botorch"], axis=0).mean(),
            "95% coverage": counts["covered"] / counts["tested"],
            "times quicker": 1 / geometric_ratio(seconds, seconds["botorch"]),
        },
        index=rmse.columns,
    )


def uci_summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the RMSE on each UCI set, with its ratio to the paper's."""
    theirs = {"their AHGP": THEIRS["rmse"]["ahgp"], "their best": THEIR_BEST_RMSE}
    table = by_set(rows, "rmse").join(pd.DataFrame(theirs, UCI_SETS))
    rated = table.loc[RATED_SETS]
    for peer in theirs:
        table.loc[f"ratio to {peer}"] = geometric_ratio(rated, rated[peer])
    return table


def beside_theirs(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Returns one measure on each UCI set, for our methods and for the paper's."""
    theirs = pd.DataFrame(THEIRS[measure], UCI_SETS).add_prefix("their ")
    return by_set(rows, measure)[["refined", *THEIRS[measure]]].join(theirs)


def inducing_sweep(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the results on the concrete set by the share of inducing points, with the paper's."""
    means = rows[rows["set"] == "concrete"].groupby("method")[list(THEIR_SWEEP)].mean()
    names = ["sparse", *(f"sparse-{percent}" for percent in INDUCING_PERCENTS[1:])]
    theirs = pd.DataFrame(THEIR_SWEEP, names).add_prefix("their ")
    table = means.loc[[*names, "sm", "ahgp"]].join(theirs)
    return table.rename(index={"sparse": "sparse-10"})


def training_against_test(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the training and test likelihoods, both per row and on the standardized target."""
    rows = rows[rows["method"].isin(["ahgp", "smp"])]
    training, test = (by_set(rows, f"{part}_likelihood") for part in ("training", "standard"))
    return training.add_suffix(", training").join(test.add_suffix(", test"))
