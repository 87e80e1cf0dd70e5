// Keeping scores current, and reading gains and weights from them. Unlike the CPU's, both kinds of
// score follow every flip: lanes that put the work off would still wait for those that do it.

// The two kinds of score, under the same names.
struct Additive {
  typedef Score Gain;
  static constexpr int SHIFT = 0;
  static constexpr Gain LOWEST = (Gain)(1ull << (8 * sizeof(Gain) - 1));
  static DEVICE Gain& score(const Chain& chain, int i) { return chain.additive_score(i); }
  static DEVICE Gain& best(const Chain& chain, int node) { return chain.additive_best(node); }
  static DEVICE State& ties(const Chain& chain, int node) { return chain.additive_ties(node); }
  static DEVICE i64& mass(const Chain& chain, int node) { return chain.additive_mass(node); }
  static DEVICE Gain gain(const Chain&, Gain before, Gain after) { return after - before; }
  static DEVICE i64 weight(const Chain&, Gain gain, Gain) { return larger<Gain>(gain, 0); }
};

// The weight of a log gain under the exponent of `best`, which it does not exceed.
DEVICE i64 exp2_weight(i64 gain, i64 best, int fraction_bits) {
  const i64 drop = (best >> fraction_bits) - (gain >> fraction_bits);
  if (gain == NIL || drop > 31) return 0;
  const unsigned fraction = (unsigned)((u64)gain << (32 - fraction_bits));
  const unsigned coefficients[] = EXP2_COEFFICIENTS;
  unsigned mantissa = 0;
#pragma unroll
  for (const unsigned coefficient : coefficients)
    mantissa = __umulhi(mantissa + coefficient, fraction);
  return (mantissa + (1u << 31)) >> drop;
}

DEVICE bool has_zero(const Chain& chain, i64 sum) { return sum <= -(chain.job.penalty >> 1); }

struct Logarithmic {
  typedef i64 Gain;
  static constexpr int SHIFT = LOG_SHIFT;
  static constexpr Gain LOWEST = NIL - 1;
  static DEVICE Gain& score(const Chain& chain, int i) { return chain.log_score(i); }
  static DEVICE Gain& best(const Chain& chain, int node) { return chain.log_best(node); }
  static DEVICE State& ties(const Chain& chain, int node) { return chain.log_ties(node); }
  static DEVICE i64& mass(const Chain& chain, int node) { return chain.log_mass(node); }
  static DEVICE Gain gain(const Chain& chain, Gain before, Gain after) {
    if (has_zero(chain, before)) return has_zero(chain, after) ? 0 : FORCED;
    return has_zero(chain, after) ? NIL : after - before;
  }
  static DEVICE i64 weight(const Chain& chain, Gain gain, Gain best) {
    return exp2_weight(gain, best, chain.job.fraction_bits);
  }
};

// The gains of one node's candidates.
template <typename Kind> struct Gains {
  const Chain& chain;
  const int first, states, current;
  const typename Kind::Gain before;

  DEVICE Gains(const Chain& chain, int node)
      : chain(chain),
        first(chain.nodes(node).score),
        states(chain.nodes(node).states),
        current(chain.state(node)),
        before(Kind::score(chain, first + current)) {}

  // The state of candidate number k.
  DEVICE int candidate(int k) const { return k + (k >= current); }
  DEVICE int candidates() const { return states - 1; }
  DEVICE typename Kind::Gain operator[](int k) const {
    return Kind::gain(chain, before, Kind::score(chain, first + candidate(k)));
  }
};

// After a node has moved by `change` and the tables' entries with it.
DEVICE void follow(const Chain& chain, int node, int change) {
  if (!USES_ADDITIVE && !USES_LOGARITHMIC) return;
  const int end = chain.nodes(node).pair_end;
  ROLLED for (int index = chain.nodes(node).pair + member(); index < end; index += TEAM) {
    const Pair pair = chain.pairs(index);
    const int back = change * pair.source_stride;
    int entry = chain.entry(pair.table) - chain.state(pair.node) * pair.stride;
    ROLLED for (int at = pair.score; at < pair.score_end; at++, entry += pair.stride) {
      if (USES_ADDITIVE)
        team_add(chain.additive_score(at), chain.additive(entry) - chain.additive(entry - back));
      if (USES_LOGARITHMIC)
        team_add(chain.log_score(at), chain.logarithmic(entry) - chain.logarithmic(entry - back));
    }
    if (TEAM > 1 && pair.marks) chain.stale(pair.node) = STALE_ALL;
  }
  if (TEAM > 1 && leader()) chain.stale(node) = STALE_ALL;
  team_sync();
}

DEVICE void rebuild(const Chain& chain) {
  if (!USES_ADDITIVE && !USES_LOGARITHMIC) return;
  for (int at = member(); at < chain.job.score_count; at += TEAM) {
    if (USES_ADDITIVE) chain.additive_score(at) = 0;
    if (USES_LOGARITHMIC) chain.log_score(at) = 0;
  }
  if (TEAM > 1)
    for (int node = member(); node < chain.job.node_count; node += TEAM)
      chain.stale(node) = STALE_ALL;
  team_sync();
  for (int index = member(); index < chain.job.use_count; index += TEAM) {
    const Use use = chain.uses(index);
    const int first = chain.nodes(use.node).score, end = first + chain.nodes(use.node).states;
    int entry = chain.entry(use.table) - chain.state(use.node) * use.stride;
    ROLLED for (int at = first; at < end; at++, entry += use.stride) {
      if (USES_ADDITIVE) team_add(chain.additive_score(at), chain.additive(entry));
      if (USES_LOGARITHMIC) team_add(chain.log_score(at), chain.logarithmic(entry));
    }
  }
  team_sync();
}
