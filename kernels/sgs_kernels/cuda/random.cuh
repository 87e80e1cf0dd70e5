// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) and the draws made from its words.

struct Block {
  unsigned w0, w1, w2, w3;

  DEVICE unsigned word(int i) const { return i == 0 ? w0 : i == 1 ? w1 : i == 2 ? w2 : w3; }
  DEVICE u64 fraction() const { return (u64)w1 << 32 | w2; }
};

// A block of the chain's current operation.
DEVICE Block draw_block(const Chain& chain, unsigned block) {
  const i64 run = chain.status.run, operation = chain.status.flips + chain.status.tries;
  Block b = {(unsigned)operation, block, (unsigned)run,
             (unsigned)(run >> 32 | operation >> 32 << 16)};
  unsigned key0 = (unsigned)chain.job.key0, key1 = (unsigned)chain.job.key1;
#pragma unroll
  for (int round = 0; round < 10; round++) {
    const u64 first = (u64)b.w0 * 0xD2511F53u, second = (u64)b.w2 * 0xCD9E8D57u;
    b = {(unsigned)(second >> 32) ^ b.w1 ^ key0, (unsigned)second,
         (unsigned)(first >> 32) ^ b.w3 ^ key1, (unsigned)first};
    key0 += 0x9E3779B9u;
    key1 += 0xBB67AE85u;
  }
  return b;
}

// Word i of the current initialization.
DEVICE unsigned draw_word(const Chain& chain, int i) {
  return draw_block(chain, 1 + (i >> 2)).word(i & 3);
}

DEVICE i64 pick(u64 fraction, i64 count) { return (i64)__umul64hi(fraction, (u64)count); }
DEVICE int below(unsigned word, int count) { return (int)__umulhi(word, (unsigned)count); }

// One of `count` categories: the number of thresholds that the draw passes.
DEVICE int category(unsigned word, const int* thresholds, int count) {
  int chosen = 0;
  for (int i = 0; i < count - 1; i++) chosen += thresholds[i] < (int)(word >> 1);
  return chosen;
}
