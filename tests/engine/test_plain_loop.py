"""Random small studies give the replicates of a plain loop on the same streams."""

import random

import numpy as np
import pytest

import twinsim
from twinsim.config import identity
from twinsim.engine.random.streams import Stream, loop_blocks

REPS = 70
DRAWS = {
    "python": ["rng.normal(size=n)", "rng.poisson(3, n) + rng.random()", "np.random.gamma(2, size=n)",
               "np.array([random.random() for _ in range(n)])", "rng.permutation(n) * rng.random()"],
    "r": ["rnorm(n)", "rpois(n, 3) + runif(1)", "rgamma(n, 2)", "sample(n) * rexp(1)"],
}  # fmt: skip
METHODS = {
    "python": ["data.mean()", "data.sort() or data[0]", "rng.choice(data) + rng.binomial(9, 0.5)",
               "data[-1] + np.random.rand()", "1 / int(data[0] > data[1]) * rng.random()",
               "None if data[0] > data[-1] else data.var()"],
    "r": ["mean(data)", "{ data[1] <- 0; sum(data) }", "sample(data, 1) + rbinom(1, 9, 0.5)",
          "{ stopifnot(data[1] > data[2]); runif(1) }", "if (data[1] > data[n]) NA else var(data)"],
}  # fmt: skip


def blocks(seed, n, language, owner):
    stream = Stream(seed, "s", identity({"n": n}), language, owner)
    return [(len(block), stream.seed(block.start)) for block in loop_blocks(256).covering(0, REPS)]


def python_loop(expression, seeds, n, inputs):
    results = []
    for count, seed in seeds:
        np.random.seed(seed.generate_state(12)[8:])
        random.seed(seed.digest[48:])
        bits = np.random.SFC64(seed)
        state = bits.state
        for words in bits.random_raw((count, 4))[: REPS - len(results)]:
            bits.state = state | {"state": {"state": words}}
            names = {"np": np, "random": random, "n": n, "rng": np.random.Generator(bits)}
            try:
                results.append(eval(expression, names | {"data": np.copy(inputs[len(results)])}))
            except ZeroDivisionError:
                results.append(None)
    return results


R_LOOP = """
loop <- function(expression, counts, seeds, n, inputs) {
  results <- list()
  for (b in seq_along(counts)) {
    set.seed(seeds[b])
    for (i in seq_len(min(counts[b], length(inputs) - length(results)))) {
      names <- list(n = n, data = inputs[[length(results) + 1]])
      results <- c(results, list(tryCatch(eval(str2lang(expression), names), error = \\(e) NA)))
    }
  }
  results
}
"""


@pytest.mark.parametrize("language", ["python", "r"])
@pytest.mark.parametrize("seed", range(4))
def test_twinsim_gives_the_replicates_of_a_plain_loop(project, session, language, seed):
    chance = random.Random(seed)
    draw, methods = chance.choice(DRAWS[language]), chance.sample(METHODS[language], 3)
    sizes = chance.sample(range(2, 9), 2)
    if language == "python":
        code = [f"@study.method\ndef m{i}(data, rng, n): return {m}" for i, m in enumerate(methods)]
        head = f"import random\n@study.data\ndef draw(rng, n): return {draw}"
        file, loop = project.study("s.py", "\n".join([head, *code])), python_loop
    else:
        code = [f"m{i} <- function(data, n) {m}" for i, m in enumerate(methods)]
        file = project.write("s.R", "\n".join([f"draw <- function(n) {draw}", *code]))
        session.load(plain := project.write("plain.R", R_LOOP))

        def loop(expression, seeds, n, inputs):
            counts, integers = np.array([(count, seed.integer()) for count, seed in seeds]).T
            return session.call(
                "call_script", plain, "loop", [expression, counts, integers, n, inputs]
            )

    table = twinsim.run(file, {"n": sizes}, REPS, seed=seed).replicates
    for n in sizes:
        data = loop(draw, blocks(seed, n, language, "draw"), n, [0] * REPS)
        for i, method in enumerate(methods):
            expected = loop(method, blocks(seed, n, language, f"method m{i}"), n, data)
            found = table.estimate[(table.n == n) & (table.method == f"m{i}")]
            np.testing.assert_array_equal(found, np.array(expected, float))
