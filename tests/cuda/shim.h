// Enough of CUDA to run the kernels on the host. Each thread of a block is a fiber that runs until
// it must wait for others, so a lane can be a whole barrier interval ahead of its neighbours.

#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)

struct alignas(16) int4 {
  int x, y, z, w;
};
struct Index {
  unsigned x;
} threadIdx, blockIdx, blockDim;

// Turns `extern __shared__ int4 shared[];` into a declaration of this exactly sized block.
int4 (*shared_block)[];
#define __shared__
#define shared (*shared_block)

namespace host {

enum Order { ASCENDING, DESCENDING, SHUFFLED };
enum Wait { NONE, WARP, BLOCK, ENDED };
constexpr size_t STACK_BYTES = 1 << 16;

struct Fiber {
  ucontext_t context;
  void* jump[5];
  bool begun;
  Wait wait;
  int site;                // of the collective it waits in
  long long given, clock;  // to that collective
};

Fiber scheduler;
std::vector<Fiber> fibers;
long long exchanged[1024];  // what each lane gave to its warp's last collective
std::function<void()> body;

// ASan must see every change of stack. Otherwise the builtins are some forty times faster.
__attribute__((noinline)) void jump_to(Fiber& fiber) { __builtin_longjmp(fiber.jump, 1); }

__attribute__((noinline)) void switch_to(Fiber& from, Fiber& to) {
#if defined(__SANITIZE_ADDRESS__) || !defined(__x86_64__)
  swapcontext(&from.context, &to.context);
#else
  if (__builtin_setjmp(from.jump)) return;
  if (to.begun) jump_to(to);
  to.begun = true;
  setcontext(&to.context);
#endif
}

void wait(Wait kind, int site, long long value = 0) {
  Fiber& self = fibers[threadIdx.x];
  self.wait = kind, self.site = site, self.given = value;
  switch_to(self, scheduler);
}

void enter() {
  body();
  wait(ENDED, 0);
}

// Releases threads [first, end) if they all wait in the same collective.
bool release(int first, int end, Wait kind) {
  for (int i = first; i < end; i++)
    if (fibers[i].wait != kind || fibers[i].site != fibers[first].site) return false;
  for (int i = first; i < end; i++) fibers[i].wait = NONE, exchanged[i] = fibers[i].given;
  return true;
}

// False if the threads deadlock: some collective is not reached by all who must take part.
bool run_block(int threads, Order order, std::mt19937& random) {
  static std::unique_ptr<char[]> stacks(new char[1024 * STACK_BYTES]);
  fibers.assign(threads, Fiber{});
  scheduler.begun = true;
  for (int i = 0; i < threads; i++) {
    getcontext(&fibers[i].context);
    fibers[i].context.uc_stack = {&stacks[i * STACK_BYTES], 0, STACK_BYTES};
    makecontext(&fibers[i].context, enter, 0);
  }
  std::vector<int> turns(threads);
  std::iota(turns.begin(), turns.end(), 0);
  if (order == DESCENDING) std::reverse(turns.begin(), turns.end());
  for (bool released = true; released;) {
    if (order == SHUFFLED) std::shuffle(turns.begin(), turns.end(), random);
    for (const int i : turns)
      if (fibers[i].wait == NONE) threadIdx.x = i, switch_to(scheduler, fibers[i]);
    released = release(0, threads, BLOCK);
    for (int first = 0; first < threads; first += 32) released |= release(first, first + 32, WARP);
  }
  return std::all_of(fibers.begin(), fibers.end(), [](Fiber& f) { return f.wait == ENDED; });
}

long long from_lane(int lane) { return exchanged[(threadIdx.x & ~31) + lane]; }

template <typename T> T shuffle(int site, T value, int source) {
  wait(WARP, site, value);
  return source < 0 ? value : (T)from_lane(source);
}

unsigned ballot(int site, bool vote) {
  wait(WARP, site, vote);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= (unsigned)from_lane(lane) << lane;
  return votes;
}

}  // namespace host

// The kernels name the whole warp in every collective, and no other mask compiles.
#define SITE(mask) (__COUNTER__ + 0 * sizeof(char[(mask) == 0xffffffffu ? 1 : -1]))
#define __syncthreads() host::wait(host::BLOCK, __COUNTER__)
#define __syncwarp(mask) host::wait(host::WARP, SITE(mask))
#define __ballot_sync(mask, vote) host::ballot(SITE(mask), vote)
#define __shfl_sync(mask, value, source) host::shuffle(SITE(mask), value, (source) & 31)
#define __shfl_xor_sync(mask, value, bits) \
  host::shuffle(SITE(mask), value, (threadIdx.x & 31) ^ (bits))
#define __shfl_up_sync(mask, value, by) \
  host::shuffle(SITE(mask), value, int(threadIdx.x & 31) - (by))

// Only the overloads that CUDA has.
#define ATOMIC(name, type, result)  \
  type name(type* at, type value) { \
    const type old = *at;           \
    *at = result;                   \
    return old;                     \
  }
ATOMIC(atomicAdd, int, old + value)
ATOMIC(atomicAdd, unsigned, old + value)
ATOMIC(atomicAdd, unsigned long long, old + value)
ATOMIC(atomicMax, long long, std::max(old, value))

int __popc(unsigned bits) { return __builtin_popcount(bits); }
int __ffs(int bits) { return __builtin_ffs(bits); }
int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

// Each look at the clock takes 100,000 cycles, so a launch makes a known number of operations.
long long clock64() { return host::fibers[threadIdx.x].clock += 100000; }

template <typename... Parameters, size_t... I>
int launch_with(void (*kernel)(Parameters...), std::index_sequence<I...>, int blocks, int threads,
                int shared_bytes, void** arguments, const long* sizes, int count, int order) {
  const long expected[] = {sizeof(Parameters)...};
  if (!std::equal(sizes, sizes + count, expected, expected + sizeof...(I))) return 1;
  static std::mt19937 random(1);
  host::body = [&] { kernel(*(Parameters*)arguments[I]...); };
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < (unsigned)blocks; blockIdx.x++) {
    std::vector<int4> memory(shared_bytes / 16, {-7, -7, -7, -7});  // junk, as on a device
    shared_block = (int4(*)[])memory.data();
    if (!host::run_block(threads, (host::Order)order, random)) return 2;
  }
  return 0;
}

// As cuLaunchKernel, `arguments` points to each argument's bytes. Returns 1 if their number or
// sizes are not the kernel's, and 2 on a deadlock.
template <typename... Parameters, typename... Rest>
int launch_any(void (*kernel)(Parameters...), Rest... rest) {
  return launch_with(kernel, std::index_sequence_for<Parameters...>{}, rest...);
}

#define EXPORT_LAUNCH(kernel)                                                                    \
  extern "C" __attribute__((visibility("default"))) int launch(                                  \
      int blocks, int threads, int shared_bytes, void** arguments, const long* sizes, int count, \
      int order) {                                                                               \
    return launch_any(kernel, blocks, threads, shared_bytes, arguments, sizes, count, order);    \
  }
