#include "app_api/storage/particle_io.hpp"

#include <algorithm>
#include <cmath>

namespace rondo::storage {
namespace {

/// A row of the dataset of blocks.
struct ParticleBlock {
  double count = 0;
  Vec3 lo{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Vec3 hi{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
};
constexpr std::uint64_t block_columns = sizeof(ParticleBlock) / sizeof(double);

/// Every rank that resumes looks at every block, so a rank makes only a few.
std::int64_t blocks_for(std::int64_t particles) {
  return std::min<std::int64_t>((particles + particles_per_piece - 1) / particles_per_piece, 16);
}

void add_to_bounds(ParticleBlock& block, std::span<const double> records, std::size_t columns) {
  for (std::size_t first = 0; first < records.size(); first += columns) {
    for (int axis = 0; axis < 3; ++axis) {
      block.lo[axis] = std::min(block.lo[axis], records[first + axis]);
      block.hi[axis] = std::max(block.hi[axis], records[first + axis]);
    }
  }
}

/// A program may store particles that it has yet to migrate, so a point may lie outside the domain.
Index3 nearest_cell(const Geometry& geometry, Vec3 point) {
  for (int axis = 0; axis < 3; ++axis) point[axis] = std::clamp(point[axis], geometry.lo()[axis], geometry.hi()[axis]);
  return geometry.cell_of(point);
}

/// Adds those of `count` stored particles that lie in this rank's cells.
void read_own_particles(const FileReader& file, detail::ParticleStore& store, off_t offset, std::int64_t count) {
  const Geometry& geometry = store.grid.geometry();
  const Box cells = store.grid.cells();
  const int columns = store.columns();
  std::vector<double> records;
  for (std::int64_t first = 0; first < count; first += particles_per_piece) {
    records.resize(std::min(particles_per_piece, count - first) * columns);
    file.read<double>(offset + first * columns * off_t{sizeof(double)}, records);
    std::size_t kept = 0;
    for (std::size_t next = 0; next < records.size(); next += columns) {
      if (!cells.contains(nearest_cell(geometry, {records[next], records[next + 1], records[next + 2]}))) continue;
      if (kept < next) std::copy_n(&records[next], columns, &records[kept]);
      kept += columns;
    }
    store.append_records(std::span(records).first(kept), columns);
  }
}

}  // namespace

void write_particles(FileWriter& file, const Communicator& world, const detail::ParticleStore& store,
                     const Hdf5Object& particles, const Hdf5Object& blocks, const std::string& name) {
  const std::uint64_t columns = store.columns();
  struct {
    std::uint64_t particles = 0;
    std::uint64_t blocks = 0;
  } before, all;
  for (int rank = 0; const std::int64_t count : world.allgather(store.size)) {
    if (rank++ == world.rank()) before = all;
    all.particles += count;
    all.blocks += blocks_for(count);
  }
  const std::vector<off_t> offsets =
      file.offsets_of(std::array{particles.add_placeholder<double>(name, {all.particles, columns}),
                                 blocks.add_placeholder<double>(name, {all.blocks, block_columns})});

  std::vector<ParticleBlock> own(blocks_for(store.size));
  for (std::int64_t i = 0, first = 0; i < std::ssize(own); ++i) {
    const std::int64_t end = store.size * (i + 1) / std::ssize(own);
    own[i].count = static_cast<double>(end - first);
    while (first < end) {
      const std::int64_t length = std::min(particles_per_piece, end - first);
      const std::vector<double> records = store.records(first, length);
      add_to_bounds(own[i], records, columns);
      file.write<double>(offsets[0] + (before.particles + first) * columns * sizeof(double), records);
      first += length;
    }
  }
  file.write<ParticleBlock>(offsets[1] + before.blocks * sizeof(ParticleBlock), own);
  file.relay();
}

void read_particles(const FileReader& file, const Communicator& world, detail::ParticleStore& store,
                    const Hdf5Object& particles, const Hdf5Object& blocks) {
  std::array<std::int64_t, 2> head{particles.first_byte(),
                                   blocks ? static_cast<std::int64_t>(blocks.shape().at(0)) : 0};
  world.broadcast(head);
  off_t offset = head[0];
  std::vector<ParticleBlock> all(head[1]);
  blocks.read({0, 0}, {all.size(), block_columns}, reinterpret_cast<double*>(all.data()));
  world.broadcast(all);

  store.truncate(0);
  const Geometry& geometry = store.grid.geometry();
  for (const ParticleBlock& block : all) {
    const auto count = static_cast<std::int64_t>(block.count);
    const Box cells{nearest_cell(geometry, block.lo), nearest_cell(geometry, block.hi) + Index3{1, 1, 1}};
    if (!intersection(cells, store.grid.cells()).empty()) read_own_particles(file, store, offset, count);
    offset += count * store.columns() * off_t{sizeof(double)};
  }
  file.relay();
  store.migrate({}, Caller::current(), 0);
}

void read_particles_on_root(const Communicator& world, detail::ParticleStore& store, const Hdf5Object& particles) {
  const std::uint64_t columns = store.columns();
  std::uint64_t count = particles ? particles.shape().at(0) : 0;
  world.broadcast(count);
  store.truncate(0);
  for (std::uint64_t first = 0; first < count; first += particles_per_piece) {
    const std::uint64_t length = particles ? std::min<std::uint64_t>(particles_per_piece, count - first) : 0;
    std::vector<double> piece(length * columns);
    particles.read({first, 0}, {length, columns}, piece.data());
    const std::int64_t settled = store.size;
    store.append_records(piece, store.columns());
    store.migrate({}, Caller::current(), settled);
  }
}

}  // namespace rondo::storage
