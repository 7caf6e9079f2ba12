// Sums the moments of particles. Each place in a chunk has sums of its own, so nothing is added across a vector.

double total_weight(const Window& window, ParticleRange chunk) {
  V sum = all(0);
  for (int i = 0; i < chunk.length; i += lanes) {
    sum += hn::IfThenElseZero(hn::FirstN(doubles, chunk.length - i), load(window.weights + chunk.first + i));
  }
  return hn::GetLane(hn::SumOfLanes(doubles, sum));
}

[[gnu::flatten]] void add_moments(const Window& window, ParticleRange chunk, const ChunkArray* momenta,
                                  const MomentOrigin& shared_origin, ChunkArray* sums) {
  // No store can alias these copies, so their values stay in registers.
  const MomentOrigin origin = shared_origin;
  const double* const x[3] = {window.positions[0] + chunk.first, window.positions[1] + chunk.first,
                              window.positions[2] + chunk.first};
  const double* const weights = window.weights + chunk.first;
  RONDO_INDEPENDENT_ITERATIONS
  for (int i = 0; i < chunk.length; ++i) {
    add_moment_terms({x[0][i], x[1][i], x[2][i]}, {momenta[0][i], momenta[1][i], momenta[2][i]}, weights[i], origin,
                     [&](int number, double term) { sums[number][i] += term; });
  }
}

/// Takes out of each term the nearest multiple of the rounder's quantum, and returns the sum of those.
HWY_INLINE double take_multiples(V (&terms)[vector_chunk / lanes], V rounder) {
  V sum = all(0);
  for (V& term : terms) {
    const V leading = (term + rounder) - rounder;
    term -= leading;
    sum += leading;
  }
  return hn::GetLane(hn::SumOfLanes(doubles, sum));
}

LeadingBits take_leading_bits(ChunkArray& values) {
  V terms[vector_chunk / lanes];
  V size = all(0);
  for (int i = 0; i < vector_chunk; i += lanes) size += hn::Abs(terms[i / lanes] = load(values + i));
  size = hn::SumOfLanes(doubles, size);
  if (!(hn::GetLane(size) < 1e300)) return {};
  // These are the rounders of `ExactSum`. Infinity has the bits of the exponent alone.
  const V coarse = all(6) * hn::And(size, all(HUGE_VAL));
  LeadingBits leading{take_multiples(terms, coarse), take_multiples(terms, coarse * all(0x1p-44))};
  V rest = all(0);
  for (int i = 0; i < vector_chunk; i += lanes) {
    store(terms[i / lanes], values + i);
    rest = hn::Or(rest, terms[i / lanes]);
  }
  leading.leaves_zeros = hn::AllTrue(doubles, rest == all(0));
  return leading;
}
