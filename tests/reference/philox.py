"""Philox4x32-10 and the draws made from its words (docs/arithmetic.md, "Random words")."""

from itertools import accumulate

WORD = 2**32


def philox(counter, key):
    """Four words from a counter of four and a key of two (Salmon et al., 2011)."""
    c0, c1, c2, c3 = counter
    k0, k1 = key
    for _ in range(10):
        high0, low0 = divmod(0xD2511F53 * c0, WORD)
        high1, low1 = divmod(0xCD9E8D57 * c2, WORD)
        c0, c1, c2, c3 = high1 ^ c1 ^ k0, low1, high0 ^ c3 ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % WORD, (k1 + 0xBB67AE85) % WORD
    return c0, c1, c2, c3


class Words:
    """The random words of one operation of one run."""

    def __init__(self, seed, run, operation):
        assert 0 <= seed < 2**64 and 0 <= run < 2**48 and 0 <= operation < 2**48
        self.seed, self.run, self.operation = seed, run, operation
        self.w0, self.w1, self.w2, self.w3 = self.block(0)

    def block(self, number):
        high = (self.run >> 32) + 2**16 * (self.operation >> 32)
        counter = (self.operation % WORD, number, self.run % WORD, high)
        return philox(counter, (self.seed % WORD, self.seed >> 32))

    def extra(self, i):
        """W[i], which only initializations use."""
        return self.block(1 + (i >> 2))[i % 4]

    def pick(self, n):
        return ((self.w1 * WORD + self.w2) * n) >> 64


def below(word, n):
    return (word * n) >> 32


def category(word, probabilities):
    sums = list(accumulate(probabilities))
    return next(j for j, c in enumerate(sums) if (word >> 1) < round(2**31 * (c / sums[-1])))


def weighted(k, weights):
    return next(j for j, total in enumerate(accumulate(weights)) if total > k)
