// Starting a try.

// Finds each table's entry and the utility. With `simulate`, draws each child on the way. The
// tables of one level depend on earlier levels only.
DEVICE void score_tables(Chain& chain, bool simulate) {
  i64 total = 0;
  int zeros = 0;
  for (int level = 0; level < chain.job.level_count; level++) {
    const int end = chain.levels(level + 1);
    ROLLED for (int index = chain.levels(level) + member(); index < end; index += TEAM) {
      const Table table = chain.tables(index);
      int entry = table.base;
      ROLLED for (int term = table.term; term < table.term_end; term++)
        entry += chain.state(chain.terms(term).node) * chain.terms(term).stride;
      if (table.child >= 0) {
        if (simulate)
          chain.state(table.child) =
              category(draw_word(chain, table.child), &chain.thresholds(entry), table.states);
        entry += chain.state(table.child);
      }
      chain.entry(index) = entry;
      total += chain.utilities(entry);
      zeros += (int)(chain.utilities(entry) & 1);
    }
    team_sync();
  }
  chain.status.total = team_sum(total);
  chain.status.zeros = team_sum(zeros);
}

// Draws an initializer and applies it.
DEVICE void initialize(Chain& chain) {
  const int chosen = category(draw_block(chain, 0).w0, chain.job.initializers, BDP + 1);
  team_sync();  // every lane is done with the last try
  if (chosen == UN) {
    for (int first = 4 * member(); first < chain.job.node_count; first += 4 * TEAM) {
      const Block words = draw_block(chain, 1 + (first >> 2));
#pragma unroll
      for (int i = 0; i < 4; i++)
        if (first + i < chain.job.node_count)
          chain.state(first + i) = below(words.word(i), chain.nodes(first + i).states);
    }
  } else if (USES_FOREST && chosen != FS) {
    solve_forest(chain, chosen == FDP);
  }
  team_sync();
  score_tables(chain, chosen == FS);
  rebuild(chain);
  chain.status.turn = 0;
}
