#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

// The preamble of a checkpoint: three lines of text in HDF5's user block. Their layout never changes.
//
//     Rondo checkpoint
//     blake2b <of all that follows this line, as 64 hexadecimal digits>
//     format 1

namespace rondo::storage {

inline constexpr int checkpoint_format = 1;
inline constexpr std::size_t seal_bytes = 512;

/// Writes the preamble into a finished file.
void seal(const std::filesystem::path& file);

/// What is wrong with the file, or nothing if it is whole. One that cannot be read, or is whole but of a later format,
/// is not damaged: that throws.
std::string damage_to(const std::filesystem::path& file);

}  // namespace rondo::storage
