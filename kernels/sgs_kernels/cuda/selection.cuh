// Choosing a candidate by greatest gain or by weight. Node n belongs to member n % TEAM, which
// alone touches its cached summaries.

template <typename Gain> struct Greatest {
  Gain gain;
  int ties;

  DEVICE void add(Gain other, int count) {
    ties = (other > gain ? 0 : ties) + (other < gain ? 0 : count);
    gain = larger(gain, other);
  }
};

// Whether a node's summary must be computed. If so, it counts as cached from now on.
template <typename Kind> DEVICE bool take_stale(const Chain& chain, int node, int summary) {
  if (TEAM == 1) return true;
  const int flags = chain.stale(node), bit = summary << Kind::SHIFT;
  if (flags & bit) chain.stale(node) = flags & ~bit;
  return flags & bit;
}

template <typename Kind>
DEVICE Greatest<typename Kind::Gain> node_best(const Chain& chain, int node) {
  if (!take_stale<Kind>(chain, node, STALE_BEST))
    return {Kind::best(chain, node), Kind::ties(chain, node)};
  const Gains<Kind> gains(chain, node);
  Greatest<typename Kind::Gain> best = {gains[0], 1};
  ROLLED for (int k = 1; k < gains.candidates(); k++)
    best.add(gains[k], 1);
  if (TEAM > 1) {
    Kind::best(chain, node) = best.gain;
    Kind::ties(chain, node) = best.ties;
  }
  return best;
}

// A node's total weight, for MN under the exponent of its own greatest gain, `best`.
template <typename Kind>
DEVICE i64 node_mass(const Chain& chain, int node, typename Kind::Gain best) {
  if (!take_stale<Kind>(chain, node, STALE_MASS)) return Kind::mass(chain, node);
  const Gains<Kind> gains(chain, node);
  i64 mass = 0;
  ROLLED for (int k = 0; k < gains.candidates(); k++)
    mass += Kind::weight(chain, gains[k], best);
  if (TEAM > 1) Kind::mass(chain, node) = mass;
  return mass;
}

// The greatest gain, and how many candidates have it.
template <typename Kind> DEVICE Greatest<typename Kind::Gain> best_gain(const Chain& chain) {
  Greatest<typename Kind::Gain> own = {Kind::LOWEST, 0};
  for (int node = member(); node < chain.job.node_count; node += TEAM) {
    const auto best = node_best<Kind>(chain, node);
    own.add(best.gain, best.ties);
  }
  const auto gain = team_max(own.gain);
  return {gain, team_sum(own.gain == gain ? own.ties : 0)};
}

// Candidate number `rank` among those whose gain is `gain`.
template <typename Kind>
DEVICE Move choose_best(const Chain& chain, typename Kind::Gain gain, int rank) {
  const int node = locate(0, chain.job.node_count, rank, [&](int other) {
    const auto best = node_best<Kind>(chain, other);
    return best.gain == gain ? best.ties : 0;
  });
  const Gains<Kind> gains(chain, node);
  const int chosen =
      locate(0, gains.candidates(), rank, [&](int k) { return int(gains[k] == gain); });
  return {node, gains.candidate(chosen)};
}

template <typename Weight> DEVICE i64 total_weight(int count, Weight weight) {
  i64 mass = 0;
  ROLLED for (int item = member(); item < count; item += TEAM)
    mass += weight(item);
  return team_sum(mass);
}
