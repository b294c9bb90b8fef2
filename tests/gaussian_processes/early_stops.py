"""The check that a process's `log_bound` rejects only what would be rejected anyway."""


def assert_same_chains(bind, trials):
    """`bind` gives a `Bound` with a fresh machine."""
    chains = []
    for stops_early in (True, False):
        model = bind()
        machine = model.machine
        machine.scorer.stops_early = stops_early
        population = model.population(4)
        machine.score(population, range(4), trials)
        machine.advance(population, range(4), steps=300, trials=trials)
        assert machine.take_counters().accepted.total() > 100
        chains.append([(population[i], population.log_likelihood[i]) for i in range(4)])
    assert chains[0] == chains[1]
