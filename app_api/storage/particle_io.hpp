#pragma once

#include <string>

#include "app_api/particles/particle_store.hpp"
#include "app_api/storage/file_reader.hpp"
#include "app_api/storage/file_writer.hpp"

// In a checkpoint, each rank's particles follow those of the rank before. A second dataset cuts them into blocks, and
// gives the bounding box of each. A rank that resumes reads only the blocks that reach into its cells, so the particles
// need no messages on any rank count.

namespace rondo::storage {

/// Particles are copied so many at a time.
inline constexpr std::int64_t particles_per_piece = 1 << 15;

/// Adds the datasets `name` to the two groups. Collective.
void write_particles(FileWriter& file, const Communicator& world, const detail::ParticleStore& store,
                     const Hdf5Object& particles, const Hdf5Object& blocks, const std::string& name);

/// Replaces the store's particles by those of the two datasets. Collective.
void read_particles(const FileReader& file, const Communicator& world, detail::ParticleStore& store,
                    const Hdf5Object& particles, const Hdf5Object& blocks);

/// Does the same for formats 1 and 2, which have no blocks. Rank 0 reads the particles and hands them out.
void read_particles_on_root(const Communicator& world, detail::ParticleStore& store, const Hdf5Object& particles);

}  // namespace rondo::storage
