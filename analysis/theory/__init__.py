"""Exact answers from the two papers and past them, with no simulation.

`decay`, `decisions`, `bans` and `evolution` each answer one kind of question. `column` fills a
study's tables, with the help of `meetings` and of the `recursion`.
"""

from trustsim.agents.chains import Chain, make_chain, stability_matrix, stationary
from trustsim.analysis.theory.bans.answers import ban_table, best_ban_table
from trustsim.analysis.theory.bans.chance import BanChance, ban_chance
from trustsim.analysis.theory.bans.rule import STORJ, BanRule
from trustsim.analysis.theory.bans.search import best_ban
from trustsim.analysis.theory.decay.answers import decay_table, population_error
from trustsim.analysis.theory.decay.best import (
    BestDecay,
    Partners,
    best_decay,
    confidence,
    confidence_bounds,
    confidence_gap,
    expected_estimate,
    stability_chain,
)
from trustsim.analysis.theory.decay.errors import asymptotic_error, error_after, error_at_tick
from trustsim.analysis.theory.decay.floor import Floor, filter_floor
from trustsim.analysis.theory.decay.long_run import long_run_score
from trustsim.analysis.theory.decisions.answers import risk_table
from trustsim.analysis.theory.decisions.frameworks import DecisionFramework, ObservationFramework
from trustsim.analysis.theory.decisions.rates import (
    approximate_risk,
    chernoff_information,
    rate,
    ratings_needed,
)
from trustsim.analysis.theory.decisions.risks import ExactRisk, Risks, risk, risk_limits
from trustsim.analysis.theory.markov import (
    is_irreducible,
    observed_transition,
    period,
    state_stability,
    system_stability,
    time_reversal,
)

__all__ = [
    "STORJ",
    "BanChance",
    "BanRule",
    "BestDecay",
    "Chain",
    "DecisionFramework",
    "ExactRisk",
    "Floor",
    "ObservationFramework",
    "Partners",
    "Risks",
    "approximate_risk",
    "asymptotic_error",
    "ban_chance",
    "ban_table",
    "best_ban",
    "best_ban_table",
    "best_decay",
    "chernoff_information",
    "confidence",
    "confidence_bounds",
    "confidence_gap",
    "decay_table",
    "error_after",
    "error_at_tick",
    "expected_estimate",
    "filter_floor",
    "is_irreducible",
    "long_run_score",
    "make_chain",
    "observed_transition",
    "period",
    "population_error",
    "rate",
    "ratings_needed",
    "risk",
    "risk_limits",
    "risk_table",
    "stability_chain",
    "stability_matrix",
    "state_stability",
    "stationary",
    "system_stability",
    "time_reversal",
]
