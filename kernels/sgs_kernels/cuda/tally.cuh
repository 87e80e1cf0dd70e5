// What a shard of runs leaves behind: histograms, rows and each chain's best explanation.

struct Tally {
  unsigned* block_counts;  // the first SHORT_BINS bins, where lanes would queue on global memory
  u64* counts;             // by (histogram, bin); the sums follow the counts
  Row* rows;
  Best* best;  // this chain's
};

DEVICE void record(const Tally& tally, int histogram, i64 length) {
  if (!leader()) return;
  if (length < SHORT_BINS) {
    atomicAdd(&tally.block_counts[histogram * SHORT_BINS + length], 1u);
    return;
  }
  i64 bin = length;
  if (length > EXACT) {
    const int octave = 63 - __clzll(length - 1);
    const i64 step = ((length - 1) >> (octave - OCTAVE_BITS)) - (1 << OCTAVE_BITS);
    bin = EXACT + 1 + ((octave - EXACT_BITS) << OCTAVE_BITS) + step;
    atomicAdd(&tally.counts[(HISTOGRAMS + histogram) * BINS + bin], (u64)length);
  }
  atomicAdd(&tally.counts[histogram * BINS + bin], 1ull);
}

DEVICE void record_run(const Tally& tally, const Chain& chain, bool succeeded) {
  const i64 flips = chain.status.flips, operations = flips + chain.status.tries;
  record(tally, RUN_FLIPS + !succeeded, flips);
  record(tally, RUN_OPERATIONS + !succeeded, operations);
  if (chain.job.rows && leader())
    tally.rows[chain.status.run - chain.job.first] = {flips, operations, succeeded};
}

// Saves the chain's explanation if it is its best yet. After its first run that is rare.
DEVICE void keep_best(const Tally& tally, Chain& chain) {
  Status& status = chain.status;
  if (status.zeros > status.best_zeros) return;
  if (status.zeros == status.best_zeros && status.total <= status.best_total) return;
  status.best_zeros = status.zeros;
  status.best_total = status.total;
  if (leader()) *tally.best = {status.zeros, status.total, status.run};
  for (int node = member(); node < chain.job.node_count; node += TEAM)
    chain.best_state(node) = chain.state(node);
}
