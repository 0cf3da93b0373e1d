"""The budget, on imagined computers whose speed is known."""

import math

import pytest

from backprop.errors import BackpropError
from backprop.studies.designs import DESIGNS, FULL, combined_settings
from backprop.studies.timetable import DRAWING, MOST_SEEDS, SIZES, Progress, Timetable

pytestmark = pytest.mark.task6


def computer(seconds_an_epoch, cores=2):
    def estimate(settings, rows, seeds):
        def run(setting):
            width = max(setting["hidden"], default=10) / 20
            return 0.5 + seconds_an_epoch * setting["epochs"] * rows / 60_000 * math.sqrt(width)

        return max(seeds * sum(map(run, settings)) / cores, *map(run, settings))

    return estimate


def simulate(minutes, estimate, slowdown=lambda spent: 1, cores=2):
    progress = Progress("code", 60 * minutes)
    timetable = Timetable(progress, estimate, cores)
    timetable.choose_size()

    def run(settings, rows, seeds):
        taken = estimate(settings, rows, seeds) * slowdown(progress.spent)
        timetable.note(settings, rows, seeds, taken)
        progress.spent += taken

    while step := timetable.next_sweep():
        name, more = step
        run(DESIGNS[name].settings(progress.sizes[name]), progress.sizes[name].rows, more)
        progress.seeds[name] += more
    size = timetable.size
    settings = combined_settings(size, {name: design.settings(size)[0] for name, design in DESIGNS.items()})
    run(settings, size.rows, timetable.combined_seeds(settings))
    progress.spent += DRAWING
    run([{**settings[0], "epochs": timetable.final_epochs(settings[0], size.longest)}], 60_000, 1)
    return progress


@pytest.mark.parametrize("cores", [1, 2, 16])
@pytest.mark.parametrize("seconds_an_epoch", [2, 6])
@pytest.mark.parametrize("minutes", [3, 15])
def test_the_budget_is_kept_and_used(minutes, seconds_an_epoch, cores):
    progress = simulate(minutes, computer(seconds_an_epoch, cores), cores=cores)
    assert 0.6 * progress.budget < progress.spent <= progress.budget
    assert min(progress.seeds.values()) >= 3


@pytest.mark.parametrize("factor", [0.5, 2, 4])
@pytest.mark.parametrize("since", [0, 0.3, 0.6])
@pytest.mark.parametrize("minutes", [3, 15])
def test_the_budget_holds_within_a_fifth_when_the_speed_changes(minutes, since, factor):
    progress = simulate(minutes, computer(4), lambda spent: factor if spent >= since * 60 * minutes else 1)
    assert progress.spent < 1.2 * progress.budget
    assert min(progress.seeds.values()) >= 1


def test_experiments_that_have_not_started_shrink_on_a_computer_that_slows():
    sizes = simulate(15, computer(4), lambda spent: 6).sizes
    assert SIZES.index(sizes["topology"]) < SIZES.index(sizes["learning_rate"])


def test_a_fast_class_gets_the_full_design_and_finishes_early():
    progress = simulate(60, computer(0.1))
    assert set(progress.sizes.values()) == {FULL}
    assert set(progress.seeds.values()) == {MOST_SEEDS}
    assert progress.spent < progress.budget / 2


def test_too_small_a_budget_is_refused_with_one_that_works():
    with pytest.raises(BackpropError, match=r"give --minutes \d+ or more") as refusal:
        simulate(0.5, computer(30))
    minutes = int(str(refusal.value).split()[-3])
    assert simulate(minutes, computer(30)).spent <= 60 * minutes
