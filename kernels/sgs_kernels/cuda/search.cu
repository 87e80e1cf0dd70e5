// The loops of runs, tries and steps, turned inside out so that a launch can end after any
// operation and the next one resume there. `status.flips + status.tries` is the number of the
// operation in hand.

enum Phase {
  IDLE,
  STARTING,
  SEARCHING,
  RETIRED
};  // needs a run; needs a try; in a try; no runs left

DEVICE void end_try(const Tally& tally, Chain& chain, int outcome) {
  Status& status = chain.status;
  record(tally, outcome, status.try_flips);
  status.tries++;
  const bool exhausted =
      status.tries == chain.job.max_tries || status.flips == chain.job.max_run_flips;
  status.phase = outcome == SUCCEEDED || exhausted ? IDLE : STARTING;
  if (status.phase == IDLE) record_run(tally, chain, outcome == SUCCEEDED);
}

// Gives each idle chain of the warp the next run number. The numbers given out have no gaps.
DEVICE void claim_run(Chain& chain, u64* dealt) {
  const bool idle = chain.status.phase == IDLE;
  const unsigned claims = __ballot_sync(WHOLE_WARP, idle && leader());
  if (!claims) return;
  i64 number = lane() == 0 ? (i64)atomicAdd(dealt, (u64)__popc(claims)) : 0;
  number = __shfl_sync(WHOLE_WARP, number, 0) + __popc(claims & ((1u << (lane() - member())) - 1));
  if (!idle) return;
  chain.status.run = chain.job.first + number;
  chain.status.flips = chain.status.tries = 0;
  chain.status.phase = number < chain.job.count ? STARTING : RETIRED;
}

// Works until the launch's time is up or no runs are left.
DEVICE void advance(const Tally& tally, Chain& chain, u64* dealt) {
  const Job& job = chain.job;
  Status& status = chain.status;
  const i64 began = clock64();  // a preempted block may resume under an earlier clock
  int waited = 0;
  do {
    // Lanes that initialize hold up those that step, so they wait for company, up to a point.
    const unsigned waiting = __ballot_sync(WHOLE_WARP, status.phase <= STARTING);
    const unsigned searching = __ballot_sync(WHOLE_WARP, status.phase == SEARCHING);
    if (!waiting && !searching) return;
    waited += __popc(waiting);
    bool moved = false;
    if (!searching || waited > job.patience) {
      waited = 0;
      claim_run(chain, dealt);
      if (status.phase == STARTING) {
        initialize(chain);
        status.phase = SEARCHING;
        status.try_flips = 0;
        moved = true;
      }
    } else if (status.phase == SEARCHING) {
      status.flips++;
      Move move = {job.give_up ? GIVE_UP : 0, 0};
      if (job.node_count) move = choose_step(chain);
      moved = move.node != GIVE_UP;
      if (moved) {
        if (job.node_count) flip(chain, move);
        status.try_flips++;
      } else {
        status.flips--;
        end_try(tally, chain, GAVE_UP);
      }
    }
    if (moved) {
      keep_best(tally, chain);
      const bool met = status.zeros == 0 && status.total >= job.goal;
      if (met || status.try_flips == job.max_flips || status.flips == job.max_run_flips)
        end_try(tally, chain, met ? SUCCEEDED : CUT_OFF);
    }
  } while (!__ballot_sync(WHOLE_WARP, (u64)(clock64() - began) > (u64)job.cycles));
}

DEVICE void censor(const Tally& tally, Chain& chain) {
  if (chain.status.phase == SEARCHING) end_try(tally, chain, CUT_OFF);
  if (chain.status.phase == STARTING) record_run(tally, chain, false);
  chain.status.phase = RETIRED;
}

// `bytes` is a multiple of 16, and so are both addresses.
DEVICE void copy(char* to, const char* from, int bytes, int thread, int threads) {
  for (int i = thread; i < bytes / 16; i += threads) ((int4*)to)[i] = ((const int4*)from)[i];
}

// Adds runs `job.first` onwards to `counts`. `progress` holds how many runs have been dealt, which
// may pass `job.count`, and how many chains this launch left with work to do.
extern "C" __global__ void __launch_bounds__(MAX_THREADS, 1)
    run_shard(const Job job, const char* __restrict__ network, char* tiles, char* spares,
              Status* statuses, Best* bests, u64* counts, Row* rows, u64* progress) {
  // The block's short bins, then the network if it is staged, then each warp's tile if it is
  // shared.
  extern __shared__ int4 shared[];
  unsigned* const block_counts = (unsigned*)shared;
  char* const staged = (char*)(block_counts + HISTOGRAMS * SHORT_BINS);
  for (int i = threadIdx.x; i < HISTOGRAMS * SHORT_BINS; i += blockDim.x) block_counts[i] = 0;
  if (SHARED_NETWORK) copy(staged, network, job.network_bytes, threadIdx.x, blockDim.x);

  const int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  const int number = warp * CHAINS_PER_WARP + lane() / TEAM;
  char* const home = tiles + (i64)warp * job.tile_bytes;
  char* const tile = !SHARED_CHAINS ? home
                                    : staged + (SHARED_NETWORK ? job.network_bytes : 0) +
                                          threadIdx.x / 32 * job.tile_bytes;
  if (SHARED_CHAINS) copy(tile, home, job.tile_bytes, lane(), 32);
  Chain chain = {job, SHARED_NETWORK ? staged : network, tile, spares + (i64)warp * job.spare_bytes,
                 statuses[number]};
  const Tally tally = {block_counts, counts, rows, bests + number};
  __syncthreads();

  if (job.mode == BEGIN) {
    chain.status.phase = IDLE;
    chain.status.best_zeros = NO_BEST;
    if (leader()) *tally.best = {NO_BEST, 0, 0};
  }
  if (job.mode == CENSOR)
    censor(tally, chain);
  else
    advance(tally, chain, &progress[0]);

  const int busy = __popc(__ballot_sync(WHOLE_WARP, chain.status.phase != RETIRED && leader()));
  if (busy && lane() == 0) atomicAdd(&progress[1], (u64)busy);
  if (leader()) statuses[number] = chain.status;
  __syncthreads();
  if (SHARED_CHAINS) copy(home, tile, job.tile_bytes, lane(), 32);
  for (int i = threadIdx.x; i < HISTOGRAMS * SHORT_BINS; i += blockDim.x)
    if (block_counts[i])
      atomicAdd(&counts[i / SHORT_BINS * BINS + i % SHORT_BINS], (u64)block_counts[i]);
}
