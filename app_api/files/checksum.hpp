#pragma once

#include <cstddef>
#include <string>

#include "app_api/files/folder.hpp"

// The preamble of a checkpoint is three lines of text in HDF5's user block. Their layout never changes.
//
//     Rondo checkpoint
//     blake2b <of all that follows this line, as 64 hexadecimal digits>
//     format 2

namespace rondo::storage {

inline constexpr int checkpoint_format = 2;
inline constexpr std::size_t preamble_bytes = 512;

/// Returns the checksum of the file from `offset` on, as `b2sum -l 256` prints it.
std::string checksum_of(const Descriptor& file, off_t offset, std::string_view what);

/// Call this last, since the checksum covers the rest of the checkpoint.
void write_preamble(const Descriptor& file, std::string_view what);

/// Returns what is wrong with the checkpoint, or nothing if it is whole. One that cannot be read, or is whole but of a
/// later format, is not damaged: that throws.
std::string damage_to(const Folder& folder, std::string_view name);

}  // namespace rondo::storage
