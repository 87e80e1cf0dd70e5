// The search operators. Each returns the move to make.

// What an operator may return in place of a node.
constexpr int GIVE_UP = -1, FALL_BACK = -2;  // on NU

DEVICE Move noise(const Chain& chain, const Block& draw) {
  const int node = (int)pick(draw.fraction(), chain.job.node_count);
  const int state = below(draw.w3, chain.nodes(node).states - 1);
  return {node, state + (state >= chain.state(node))};
}

// AG or AN.
DEVICE Move additive(const Chain& chain, bool greedy, const Block& draw) {
  if (greedy) {
    const auto best = best_gain<Additive>(chain);
    if (chain.job.give_up && best.gain <= 0) return {GIVE_UP, 0};
    return choose_best<Additive>(chain, best.gain, (int)pick(draw.fraction(), best.ties));
  }
  const auto node_weight = [&](int node) { return node_mass<Additive>(chain, node, 0); };
  const i64 mass = total_weight(chain.job.node_count, node_weight);
  if (mass == 0) return {chain.job.give_up ? GIVE_UP : FALL_BACK, 0};
  i64 rank = pick(draw.fraction(), mass);
  const int node = locate(0, chain.job.node_count, rank, node_weight);
  const Gains<Additive> gains(chain, node);
  const auto weight = [&](int k) { return Additive::weight(chain, gains[k], 0); };
  return {node, gains.candidate(locate(0, gains.candidates(), rank, weight))};
}

// MG or MN. FORCE is the greedy choice of the first among equals.
DEVICE Move multiplicative(const Chain& chain, bool greedy, const Block& draw) {
  const auto best = best_gain<Logarithmic>(chain);
  if (chain.job.give_up && best.gain <= 0) return {GIVE_UP, 0};
  if (greedy || best.gain == FORCED) {
    const int rank = best.gain == FORCED ? 0 : (int)pick(draw.fraction(), best.ties);
    return choose_best<Logarithmic>(chain, best.gain, rank);
  }
  if (best.gain == NIL) return {FALL_BACK, 0};
  const int bits = chain.job.fraction_bits;
  const auto node_weight = [&](int node) -> i64 {
    const i64 own = node_best<Logarithmic>(chain, node).gain;
    const i64 drop = (best.gain >> bits) - (own >> bits);
    return own == NIL || drop > 62 ? 0 : node_mass<Logarithmic>(chain, node, own) >> drop;
  };
  i64 rank = pick(draw.fraction(), total_weight(chain.job.node_count, node_weight));
  const int node = locate(0, chain.job.node_count, rank, node_weight);

  const Gains<Logarithmic> gains(chain, node);
  i64 own = NIL;
  ROLLED for (int k = member(); k < gains.candidates(); k += TEAM)
    own = larger(own, gains[k]);
  own = team_max(own);
  const auto weight = [&](int k) { return exp2_weight(gains[k], own, bits); };
  rank = pick((u64)draw.w3 << 32, total_weight(gains.candidates(), weight));
  return {node, gains.candidate(locate(0, gains.candidates(), rank, weight))};
}

// SS.
DEVICE Move gibbs(Chain& chain, const Block& draw) {
  const int node = chain.status.turn, first = chain.nodes(node).score;
  const int states = chain.nodes(node).states;
  chain.status.turn = node + 1 < chain.job.node_count ? node + 1 : 0;
  i64 best = NIL;
  ROLLED for (int state = member(); state < states; state += TEAM)
    best = larger(best, chain.log_score(first + state));
  best = team_max(best);
  if (has_zero(chain, best)) return {node, (int)pick(draw.fraction(), states)};
  const auto weight = [&](int state) {
    const i64 gain = Logarithmic::gain(chain, best, chain.log_score(first + state));
    return exp2_weight(gain, 0, chain.job.fraction_bits);
  };
  i64 rank = pick(draw.fraction(), total_weight(states, weight));
  return {node, locate(0, states, rank, weight)};
}

// Draws an operator and applies it.
DEVICE Move choose_step(Chain& chain) {
  const Block draw = draw_block(chain, 0);
  const int chosen = category(draw.w0, chain.job.operators, SS + 1);
  Move move = {FALL_BACK, 0};
  if (USES_ADDITIVE && (chosen == AG || chosen == AN))
    move = additive(chain, chosen == AG, draw);
  else if (USES_LOGARITHMIC && chosen == SS)
    move = gibbs(chain, draw);
  else if (USES_LOGARITHMIC && chosen != NU)
    move = multiplicative(chain, chosen == MG, draw);
  return move.node == FALL_BACK ? noise(chain, draw) : move;
}

DEVICE void flip(Chain& chain, Move move) {
  const int change = move.state - chain.state(move.node), end = chain.nodes(move.node).use_end;
  if (change == 0) return;
  team_sync();  // every lane has read the old explanation
  if (leader()) chain.state(move.node) = move.state;
  i64 gained = 0;
  int zeros = 0;
  ROLLED for (int index = chain.nodes(move.node).use + member(); index < end; index += TEAM) {
    const Use use = chain.uses(index);
    const int entry = chain.entry(use.table), moved = entry + change * use.stride;
    chain.entry(use.table) = moved;
    const i64 before = chain.utilities(entry), after = chain.utilities(moved);
    gained += after - before;
    zeros += (int)(after & 1) - (int)(before & 1);
  }
  chain.status.total += team_sum(gained);
  chain.status.zeros += team_sum(zeros);
  team_sync();
  follow(chain, move.node, change);
}
