// A chain's memory, and the network as the chain reads it.

#define NETWORK_ARRAY(type, name) \
  DEVICE const type& name(int i) const { return ((const type*)(network + job.name##_at))[i]; }

// The chains of a warp are interleaved, so that lanes at the same index read one cache line and
// lanes at different indices use different shared-memory banks.
#define CHAIN_ARRAY(memory, type, name)                                            \
  DEVICE type& name(int i) const {                                                 \
    return ((type*)(memory + job.name##_at))[i * CHAINS_PER_WARP + lane() / TEAM]; \
  }

// Bits of `stale`: which of a node's cached summaries a flip has outdated.
constexpr int STALE_BEST = 1, STALE_MASS = 2, LOG_SHIFT = 2, STALE_ALL = 15;

struct Chain {
  const Job& job;
  const char* network;
  char* tile;   // the warp's share of what every step uses: in shared memory where that fits
  char* spare;  // its share of what is used rarely
  Status status;

  NETWORK_ARRAY(Node, nodes)
  NETWORK_ARRAY(Table, tables)
  NETWORK_ARRAY(Term, terms)
  NETWORK_ARRAY(Use, uses)
  NETWORK_ARRAY(Pair, pairs)
  NETWORK_ARRAY(int, levels)
  NETWORK_ARRAY(i64, utilities)
  NETWORK_ARRAY(int, thresholds)
  NETWORK_ARRAY(Score, additive)
  NETWORK_ARRAY(i64, logarithmic)
  NETWORK_ARRAY(Vertex, vertices)
  NETWORK_ARRAY(Axis, axes)
  NETWORK_ARRAY(Entry, entries)
  NETWORK_ARRAY(int, successors)
  NETWORK_ARRAY(int, lists)

  CHAIN_ARRAY(tile, State, state)
  CHAIN_ARRAY(tile, Offset, entry)  // each table's current entry
  // Each node's blanket sum with the node in each of its states.
  CHAIN_ARRAY(tile, Score, additive_score)
  CHAIN_ARRAY(tile, i64, log_score)

  // By node, for a warp per chain only: a thread's few nodes are quicker to look at afresh.
  CHAIN_ARRAY(tile, unsigned char, stale)
  CHAIN_ARRAY(tile, Score, additive_best)
  CHAIN_ARRAY(tile, State, additive_ties)
  CHAIN_ARRAY(tile, i64, additive_mass)
  CHAIN_ARRAY(tile, i64, log_best)
  CHAIN_ARRAY(tile, State, log_ties)
  CHAIN_ARRAY(tile, i64, log_mass)

  CHAIN_ARRAY(spare, State, best_state)
  // FDP and BDP, as in `cpu.chain.Trees`.
  CHAIN_ARRAY(spare, int, shuffled)
  CHAIN_ARRAY(spare, int, parent)
  CHAIN_ARRAY(spare, int, tree)
  CHAIN_ARRAY(spare, int, cursor)
  CHAIN_ARRAY(spare, int, order)
  CHAIN_ARRAY(spare, int, vertex_state)
  CHAIN_ARRAY(spare, int, inputs)  // the axes of the current table's inputs
  CHAIN_ARRAY(spare, i64, belief)
  CHAIN_ARRAY(spare, i64, message)
};

struct Move {
  int node, state;
};
