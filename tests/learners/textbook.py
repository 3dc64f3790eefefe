"""The later learners and their bounds as the papers write them, in plain mpmath and apart from the product.

Each `play` gets the awake experts and returns weights; each `learn` gets the losses and the dot loss.
"""

from mpmath import e, exp, inf, log, mpf, sqrt

HALF = mpf(1) / 2


def over(awake, weights):
    weights = [w * on for w, on in zip(weights, awake)]
    weights = weights if any(weights) else awake
    return [mpf(w) / sum(weights) for w in weights]


def dot(u, v):
    return sum(a * b for a, b in zip(u, v))


class FixedShare:
    def __init__(self, prior, n, width, eta=HALF, alpha=HALF / 4):
        self.v, self.n, self.width, self.eta, self.alpha, self.slept = None, n, width, eta, alpha, False

    def play(self, awake):
        self.slept |= not all(awake)
        if self.v is None:
            return over(awake, awake)
        x = dot(self.v, awake)
        return over(awake, [(1 - self.alpha) * v + (1 - (1 - self.alpha) * x) / sum(awake) for v in self.v])

    def learn(self, w, losses, h, awake):
        self.v = over(awake, [a * exp(-self.eta * x) for a, x in zip(w, losses)])

    def bounds(self, k):
        experts = len(self.v)
        stay = 1 - self.alpha + (0 if self.slept else self.alpha / experts)
        return [(log(experts) - (self.n - 1) * log(stay)) / self.eta + self.eta * self.n * self.width**2 / 8]


class Specialists:
    def __init__(self, prior, n, width, eta=HALF):
        self.prior, self.v, self.width, self.eta, self.rounds = prior, prior, width, eta, [0] * len(prior)

    def play(self, awake):
        return over(awake, self.v)

    def learn(self, w, losses, h, awake):
        factors = [exp(-self.eta * x) for x in losses]
        self.v = [v * f / dot(w, factors) if on else v for v, f, on in zip(self.v, factors, awake)]
        self.rounds = [count + on for count, on in zip(self.rounds, awake)]

    def bounds(self, k):
        return [-log(self.prior[k]) / self.eta + self.eta * self.rounds[k] * self.width**2 / 8]


class Hedge:
    """On the regrets, which is the rule for sleepers. Its bound here is EG's."""

    def __init__(self, prior, n, width, eta=HALF):
        self.prior, self.eta, self.R, self.squares = prior, eta, [0] * len(prior), 0

    def play(self, awake):
        return over(awake, [p * exp(self.eta * r) for p, r in zip(self.prior, self.R)])

    def learn(self, w, losses, h, awake):
        self.R = [r + on * (h - x) for r, x, on in zip(self.R, losses, awake)]
        self.squares += (max(losses) - min(losses)) ** 2

    def bounds(self, k):
        return [-log(self.prior[k]) / self.eta + self.eta * self.squares / 8]


class AdaHedge:
    def __init__(self, prior, n, width):
        self.K, self.L, self.delta = len(prior), [0] * len(prior), 0
        self.S = self.squares = self.var = self.high = self.low = self.ftl = 0

    def rate(self):
        return log(self.K) / self.delta if self.delta else inf

    def leaders(self):
        return over([1] * self.K, [int(x == min(self.L)) for x in self.L])

    def play(self, awake):
        eta = self.rate()
        return self.leaders() if eta == inf else over(awake, [exp(-eta * x) for x in self.L])

    def learn(self, w, losses, h, awake):
        eta, later = self.rate(), [a + b for a, b in zip(self.L, losses)]
        rise = min(later) - min(self.L)
        self.add(h - (rise if eta == inf else -log(dot(w, [exp(-eta * x) for x in losses])) / eta))
        self.ftl += dot(self.leaders(), losses) - rise
        self.L, spread = later, max(losses) - min(losses)
        self.S, self.squares = max(self.S, spread), self.squares + spread**2
        self.var += dot(w, [(h - x) ** 2 for x in losses])
        self.high, self.low = self.high + max(losses), self.low + min(losses)

    def add(self, gap):
        self.delta += gap

    def q(self):
        return (self.high - min(self.L)) * (min(self.L) - self.low) / (self.high - self.low)

    def bounds(self, k):
        ln, spread = log(self.K), self.S
        return [
            2 * self.delta,
            sqrt(ln * self.squares) + spread * (4 * ln / 3 + 2),
            2 * sqrt(self.var * ln) + spread * (4 * ln / 3 + 2),
            2 * sqrt(spread * self.q() * ln) + spread * (16 * ln / 3 + 2),
        ]


class FlipFlop(AdaHedge):
    flip, flipping = 0, True

    def __init__(self, prior, n, width):
        super().__init__(prior, n, width)
        self.phi, self.alpha = mpf("2.37"), mpf("1.243")

    def rate(self):
        return inf if self.flipping else super().rate()

    def add(self, gap):
        gap = gap if gap > mpf(10) ** -60 else 0
        if self.flipping:
            self.flip += gap
            self.flipping = not self.flip > self.phi / self.alpha * self.delta
        else:
            self.delta += gap
            self.flipping = self.delta > self.alpha * self.flip

    def bounds(self, k):
        ln, spread, c0 = log(self.K), self.S, self.phi / (self.phi - 1) + 2
        c1 = c0 + self.phi / self.alpha
        return [
            c0 * self.delta + self.flip,
            (self.alpha * c0 + 1) * self.ftl + c0 * spread,
            c1 * sqrt(spread * self.q() * ln)
            + c1 * spread * ((c1 + mpf(2) / 3) * ln + sqrt(ln) + 1)
            + spread,
        ]


class SecondOrder:
    def __init__(self, prior, n, width):
        self.prior, self.K, self.n, self.width = prior, len(prior), n, width
        self.R, self.V, self.G, self.rated = ([mpf(0)] * self.K for _ in range(4))
        self.v, self.slowdowns, self.largest = [mpf(1) / self.K] * self.K, 0, 0

    def play(self, awake):
        return over(awake, [self.weight(k) for k in range(self.K)])

    def rate(self, k):
        return HALF

    def learn(self, w, losses, h, awake):
        for k in range(self.K):
            r, old = awake[k] * (h - losses[k]) / self.width, self.rate(k)
            self.R[k] += r
            self.V[k] += r * r
            self.G[k] += r - old * r * r
            self.rated[k] += old * r * r
            self.v[k] = (self.v[k] * (1 + old * r)) ** (self.rate(k) / old)
            self.slowdowns += old / self.rate(k) - 1
            self.largest = max(self.largest, r * r)

    def bounds(self, k):
        return [self.width * self.bound(k)]


class Squint(SecondOrder):
    def rates(self):
        count = next(count for count in range(2, 99) if 4**count >= self.n)
        return [HALF**i for i in range(1, count + 1)]

    def weight(self, k):
        return self.prior[k] * sum(eta * exp(eta * self.R[k] - eta**2 * self.V[k]) for eta in self.rates())

    def bound(self, k):
        return min(eta * self.V[k] + log(len(self.rates()) / self.prior[k]) / eta for eta in self.rates())


class MlProd(SecondOrder):
    def rate(self, k):
        return min(HALF, sqrt(log(self.K) / (1 + self.V[k])))

    def weight(self, k):
        return self.rate(k) * self.v[k]

    def bound(self, k):
        first = min(HALF, sqrt(log(self.K)))
        return log(self.K) / first + self.rated[k] + log(1 + self.slowdowns / e) / self.rate(k)


class MlPoly(SecondOrder):
    def weight(self, k):
        return max(self.R[k], 0) / (1 + self.V[k])

    def bound(self, k):
        return sqrt(self.K * (1 + log(1 + self.n)) * (1 + self.V[k]))


class Opera(SecondOrder):
    def weight(self, k):
        return self.R[k] / (self.largest + self.V[k]) if self.R[k] > 0 else 0

    def bounds(self, k):
        return []


class Boa(SecondOrder):
    def rate(self, k):
        return min(HALF, sqrt(-log(self.prior[k]) / self.V[k])) if self.V[k] else HALF

    def weight(self, k):
        return self.prior[k] * self.rate(k) * exp(self.rate(k) * self.G[k])

    def bound(self, k):
        a = log(1 + sum(self.prior[j] * log(1 / (2 * self.rate(j))) for j in range(self.K)))
        return self.rated[k] + (a - log(self.prior[k])) / self.rate(k)


def total_loss(learner, rows, outcomes=None, value=None, slope=None):
    """On losses; with `outcomes` and `value`, on forecasts; with `slope`, on gradients. None is a sleeper."""
    total = 0
    for t, row in enumerate(rows):
        awake = [int(cell is not None) for cell in row]
        cells = [mpf(0) if cell is None else mpf(cell) for cell in row]
        w = learner.play(awake)
        own, losses = dot(w, cells), cells
        if outcomes is not None:
            y, p = mpf(outcomes[t]), own
            own, losses = value(p, y), [slope(p, y) * a if slope else value(a, y) for a in cells]
        learner.learn(w, losses, dot(w, losses), awake)
        total += own
    return total
