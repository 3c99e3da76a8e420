"""The suites that `uav-planner eval` runs, each as figures and a row of a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from uav_planner.core.config import Config
from uav_planner.evaluate.bench import benchmark
from uav_planner.evaluate.flights import Trial, fly_trials, generated_trials
from uav_planner.evaluate.intents import (
    HEIGHT_TOLERANCE_M,
    Hand,
    conventional_stroke,
    fly_intents,
    held_out_stroke,
)
from uav_planner.evaluate.network import compare_samplers
from uav_planner.evaluate.rooms import MOST_STROKES, fly_rooms
from uav_planner.evaluate.selection import compare_policies
from uav_planner.evaluate.subpaths import inspect_rounds


class Row(NamedTuple):
    check: str
    result: str
    figures: dict[str, Any]


def flights_row(config: Config, title: str, trials: Sequence[Trial], jobs: int) -> Row:
    found = fly_trials(config, trials, jobs, title)
    result = (
        f"{found['collided']} collided; {found['arrived']} arrived ({found['arrived'] / len(trials):.1%}); "
        f"median {found['median_speed_made_good_m_s']:.2f} m/s made good; "
        f"{found['rounds_without_clear_candidate']} of {found['planning_rounds']} rounds "
        "had no clear candidate"
    )
    return Row(
        f"{len(trials)} flights, {title}, limit {config.limits.speed_m_s:g} m/s, {config.planner.name}",
        result,
        found,
    )


def worlds_row(config: Config, flights: int, jobs: int, suite: str) -> Row:
    return flights_row(config, suite, generated_trials(suite, flights), jobs)


def pairs_row(config: Config, flights: int, jobs: int, trials: Sequence[Trial]) -> Row:
    return flights_row(config, "pairs", trials, jobs)


def intents_row(config: Config, flights: int, jobs: int) -> Row:
    return _intents_row(config, held_out_stroke, "a held-out synthetic style", flights, jobs)


def conventional_intents_row(config: Config, flights: int, jobs: int) -> Row:
    return _intents_row(config, conventional_stroke, "the convention's plain shapes", flights, jobs)


def _intents_row(config: Config, hand: Hand, style: str, flights: int, jobs: int) -> Row:
    found = fly_intents(config, hand, flights, jobs)
    each = [f"{intent} {tally['as_meant']}/{tally['flights']}" for intent, tally in found["intents"].items()]
    result = (
        f"{found['collided']} collided; {found['on_side'] / flights:.1%} on the intended side; "
        f"{found['as_meant'] / flights:.1%} also within {HEIGHT_TOLERANCE_M:g} m of its height "
        f"({', '.join(each)})"
    )
    return Row(f"{flights} intents, drawn in {style}, limit {config.limits.speed_m_s:g} m/s", result, found)


def rooms_row(config: Config, flights: int, jobs: int, suite: str) -> Row:
    found = fly_rooms(config, suite, flights, jobs)
    result = (
        f"{found['collided']} collided; {found['finished']} finished ({found['finished'] / flights:.0%}); "
        f"{found['strokes'] / flights:.1f} strokes a run, with {found['strokes_cut_short']} cut short "
        f"and {found['strokes_failed']} refused or failed; the reference left the plan by at most "
        f"{found['largest_reference_off_plan_m']:.2f} m, and the preview by "
        f"{found['largest_reference_off_preview_m']:.2f} m"
    )
    check = f"{flights} runs, {suite}, up to {MOST_STROKES} strokes, limit {config.limits.speed_m_s:g} m/s"
    return Row(check, result, found)


def network_row(config: Config, flights: int, jobs: int) -> Row:
    name = "subpath" if config.planner.name == "greedy" else config.planner.name
    found = compare_samplers(config, name, flights, jobs)
    shares = {
        method: f"{found.get(f'{method}_single', 0):.1%} and {found.get(f'{method}_best', 0):.1%}"
        for method in ("network", "random", "refined_network", "refined_random")
    }
    result = (
        f"Unrefined: network {shares['network']}, random splines {shares['random']}. "
        f"Refined: network {shares['refined_network']}, random splines {shares['refined_random']}"
    )
    return Row(
        f"Clear single samples and best of 12, on {found.get('windows', 0)} hard windows", result, found
    )


def subpaths_row(config: Config, flights: int, jobs: int) -> Row:
    found = inspect_rounds(config, generated_trials("clutter", flights), jobs)
    result = (
        f"Points outside the window moved {found['most_moved_outside_m']:g} m; joins: median "
        f"{found['median_join_deg']:.1f}°, p99 {found['p99_join_deg']:.1f}°; uncertainty differs in "
        f"{found['uncertainty_differs_share']:.0%} of rounds and risk in {found['risk_differs_share']:.0%}"
    )
    check = f"Sub-paths: {found['rounds']} rounds, {found['rounds_joined_at_both_ends']} joined at both ends"
    return Row(check, result, found)


def selector_row(config: Config, flights: int, jobs: int) -> Row:
    found = compare_policies(config, flights, jobs)
    leads = [
        f"{found[f'lead_over_{name}']:+.2f} ± {found[f'lead_over_{name}_95']:.2f} over the {name} clear one"
        for name in ("shortest", "random")
    ]
    result = f"{found['q_return']:.2f}: {', '.join(leads)}; mean clearance {found['q_clearance_m']:.3f} m"
    return Row(f"Q's return, {flights} flights each", result, found)


def speed_row(config: Config, flights: int, jobs: int) -> Row:
    found = benchmark(config, generated_trials("clutter", flights))
    medians = [f"`{name}` {figure['p50_ms']:.2f} ms" for name, figure in found.items() if "p50_ms" in figure]
    return Row(
        "Median CPU time, one core",
        f"{', '.join(medians)}; simulator {found['simulator']['real_time_factor']:.1f}x real time",
        found,
    )


def markdown(rows: Sequence[Row]) -> str:
    return "\n".join(
        ["| Check | Result |", "|---|---|", *(f"| {row.check} | {row.result} |" for row in rows)]
    )
