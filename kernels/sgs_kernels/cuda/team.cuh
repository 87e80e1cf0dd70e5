// A team is the lanes that share a chain: one, or a whole warp. A team's lanes hold the same
// scalars and take the same branches, except inside `for (i = member(); ...; i += TEAM)` loops.
// A write that another lane reads, or a read that another lane overwrites, needs a team_sync().

#define DEVICE __device__ __forceinline__
#define ROLLED _Pragma("unroll 1")  // for loops of a few turns, where unrolling only adds branches

constexpr unsigned WHOLE_WARP = 0xffffffffu;
constexpr int CHAINS_PER_WARP = 32 / TEAM;

DEVICE int lane() { return threadIdx.x & 31; }
DEVICE int member() { return threadIdx.x & (TEAM - 1); }
DEVICE bool leader() { return member() == 0; }

template <typename T> DEVICE T larger(T a, T b) { return a > b ? a : b; }
template <typename T> DEVICE T smaller(T a, T b) { return a < b ? a : b; }

DEVICE void team_sync() {
  if (TEAM > 1) __syncwarp(WHOLE_WARP);
}

template <typename T> DEVICE T team_max(T value) {
  for (int step = TEAM / 2; step; step /= 2)
    value = larger(value, __shfl_xor_sync(WHOLE_WARP, value, step));
  return value;
}

template <typename T> DEVICE T team_sum(T value) {
  for (int step = TEAM / 2; step; step /= 2) value += __shfl_xor_sync(WHOLE_WARP, value, step);
  return value;
}

// Integer sums and maxima do not depend on the order in which lanes arrive.
DEVICE void team_add(int& target, int value) {
  if (TEAM > 1)
    atomicAdd(&target, value);
  else
    target += value;
}

DEVICE void team_add(i64& target, i64 value) {
  if (TEAM > 1)
    atomicAdd((u64*)&target, (u64)value);
  else
    target += value;
}

DEVICE void team_raise(i64& target, i64 value) {
  if (TEAM > 1)
    atomicMax(&target, value);
  else
    target = larger(target, value);
}

// The item in [first, end) whose weight covers `rank`, which becomes the rank within that item.
template <typename T, typename Weight>
DEVICE int locate(int first, int end, T& rank, Weight weight) {
  ROLLED for (int base = first; base < end; base += TEAM) {
    const int item = base + member();
    const T own = item < end ? weight(item) : 0;
    if (TEAM == 1) {
      if (rank < own) return item;
      rank -= own;
    } else if (__ballot_sync(WHOLE_WARP, own != 0)) {
      T running = own;
      for (int step = 1; step < TEAM; step *= 2) {
        const T before = __shfl_up_sync(WHOLE_WARP, running, step);
        if (member() >= step) running += before;
      }
      const unsigned covering = __ballot_sync(WHOLE_WARP, rank < running);
      const int source = covering ? __ffs(covering) - 1 : TEAM - 1;
      rank -= __shfl_sync(WHOLE_WARP, covering ? running - own : running, source);
      if (covering) return base + source;
    }
  }
  return first;  // not reached: the rank is below the total weight
}
