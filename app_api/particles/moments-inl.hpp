// Sums the moments of particles. Each place in a chunk has sums of its own, so nothing is added across a vector.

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
