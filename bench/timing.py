"""Times contenders in turns, so that a slow spell of the machine falls on all of them."""

import time


def seconds(function, calls=1):
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) / calls


def best_seconds(functions, quick):
    """The shortest time a call, for each named function."""
    run_length, rounds = (0.002, 1) if quick else (0.1, 7)
    best = {name: seconds(function) for name, function in functions.items()}
    for _ in range(rounds):
        for name, function in functions.items():
            if best[name] < 2:
                calls = max(1, int(run_length / best[name]))
                best[name] = min(best[name], seconds(function, calls))
    return best


def lead_over_peers(times):
    """How many times as fast as the fastest other contender annc is."""
    peers = [time for name, time in times.items() if name != "annc"]
    return {"lead": min(peers) / times["annc"]} if peers and "annc" in times else {}
