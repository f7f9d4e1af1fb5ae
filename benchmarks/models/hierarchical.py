"""Models whose rows gather effects by group or by neighbour."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator

from benchmarks.data import coin_flips, load, real
from benchmarks.models.registry import model


def pooled_effects(name: str, groups: int) -> pt.TensorVariable:
    """Effects around zero with a learnt scale, not centred."""
    return pm.HalfNormal(f"{name}_scale", 1) * pm.Normal(f"{name}_offset", 0, 1, shape=groups)


def varying_line(group: object, x: object, groups: int) -> pt.TensorVariable:
    intercepts = pm.Normal("intercept", 0, 2) + pooled_effects("intercept", groups)
    slopes = pm.Normal("slope", 0, 2) + pooled_effects("slope", groups)
    return intercepts[group] + slopes[group] * x


@model(rows=8, core=True, posterior="eight_schools-eight_schools_noncentered")
def eight_schools(rng: Generator) -> None:
    data = load("eight_schools")
    theta_trans = pm.Normal("theta_trans", 0, 1, shape=8)
    mu = pm.Normal("mu", 0, 5)
    tau = pm.HalfCauchy("tau", 5)
    theta = pm.Deterministic("theta", mu + tau * theta_trans)
    pm.Normal("y", theta, real(data["sigma"]), observed=data["y"])


@model(rows=12573, core=True)
def radon(rng: Generator) -> None:
    data = load("radon_all")
    county = pm.Data("county", data["county_idx"] - 1)
    floor = pm.Data("floor", real(data["floor_measure"]))
    log_radon = pm.Data("log_radon", data["log_radon"])
    pm.Normal("y", varying_line(county, floor, 386), pm.Exponential("sigma", 1), observed=log_radon)


@model(rows=919)
def varying_slopes(rng: Generator) -> None:
    group = rng.integers(85, size=919)
    x = real(rng.normal(size=group.size))
    y = rng.normal(rng.normal(size=85)[group] + rng.normal(0.5, 0.3, size=85)[group] * x)
    pm.Normal("y", varying_line(group, x, 85), pm.Exponential("sigma", 1), observed=y)


@model(rows=11566, core=True)
def election(rng: Generator) -> None:
    data = load("election88")
    black, female = real(data["black"]), real(data["female"])
    b = pm.Normal("b", 0, 2, shape=5)
    logit = b[0] + b[1] * black + b[2] * female + b[3] * black * female + b[4] * data["v_prev_full"]
    for name, levels in {"age": 4, "edu": 4, "age_edu": 16, "state": 51, "region_full": 5}.items():
        logit += pooled_effects(name, levels)[data[name] - 1]
    pm.Bernoulli("y", logit_p=logit, observed=data["y"])


@model(rows=2000)
def item_response(rng: Generator) -> None:
    correct = load("irt_2pl")["y"]
    items, people = correct.shape
    ability = pm.Normal("ability", 0, 1, shape=people)
    difficulty = pm.Normal("difficulty", 0, 2) + pooled_effects("difficulty", items)
    discrimination = pm.LogNormal("discrimination", 0, pm.HalfNormal("spread", 1), shape=items)
    logit = discrimination[:, None] * (ability - difficulty[:, None])
    pm.Bernoulli("y", logit_p=logit, observed=correct)


@model(rows=760)
def zero_sum_league(rng: Generator) -> None:
    """Goals in a double round robin, with attack and defence that each sum to zero."""
    home, away = np.nonzero(~np.eye(20, dtype=bool))
    strength = rng.normal(scale=0.3, size=20)
    attack = pm.ZeroSumNormal("attack", sigma=pm.HalfNormal("attack_scale", 1), shape=20)
    defence = pm.ZeroSumNormal("defence", sigma=pm.HalfNormal("defence_scale", 1), shape=20)
    base = pm.Normal("base", 0, 1, shape=2)
    for side, (team, rival) in enumerate([(home, away), (away, home)]):
        goals = rng.poisson(np.exp(0.3 + strength[team] - strength[rival]))
        rate = pm.math.exp(base[side] + attack[team] - defence[rival])
        pm.Poisson(f"goals_{side}", rate, observed=goals)


@model(rows=1921, core=True)
def spatial_bym2(rng: Generator) -> None:
    """Counts by area, with a mix of independent and neighbour-smoothed effects."""
    data = load("traffic_accident_nyc")
    areas = data["y"].size
    smooth = pm.Flat("smooth", shape=areas)
    steps = smooth[data["node1"] - 1] - smooth[data["node2"] - 1]
    pm.Potential("neighbours", -0.5 * pm.math.sum(steps**2))
    pm.Potential("centring", pm.logp(pm.Normal.dist(0, 0.001 * areas), smooth.sum()))
    rough = pm.Normal("rough", 0, 1, shape=areas)
    share = pm.Beta("share", 0.5, 0.5)
    effect = pm.math.sqrt(1 - share) * rough + pm.math.sqrt(share / data["scaling_factor"]) * smooth
    log_rate = pm.Normal("intercept", -6, 2) + pm.HalfNormal("sigma", 1) * effect
    pm.Poisson("y", pm.math.exp(real(np.log(data["E"])) + log_rate), observed=data["y"])


@model(rows=1_000_000, core=True)
def hierarchical_logistic_1m(rng: Generator) -> None:
    group = rng.integers(2000, size=1_000_000)
    x = real(rng.normal(size=group.size))
    outcome = pm.Data("outcome", coin_flips(rng, rng.normal(size=2000)[group] + 0.5 * x))
    logit = varying_line(pm.Data("group", group), pm.Data("x", x), 2000)
    pm.Bernoulli("y", logit_p=logit, observed=outcome)
