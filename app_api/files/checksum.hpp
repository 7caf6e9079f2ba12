#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "app_api/files/folder.hpp"

// The preamble of a checkpoint is three lines of text in HDF5's user block. The second is the checksum of all that
// follows it. In formats 1 and 2 it is `blake2b` and 64 digits, which only one reader of the whole file can compute.
//
//     Rondo checkpoint
//     crc32 <8 hexadecimal digits>
//     format 3

namespace rondo::storage {

inline constexpr int checkpoint_format = 3;
inline constexpr off_t preamble_bytes = 512;
/// The first two lines end here.
inline constexpr off_t first_checked_byte = 32;

/// Returns the checksum of the file from `offset` on, as `b2sum -l 256` prints it.
std::string checksum_of(const Descriptor& file, off_t offset, std::string_view what);

/// These return the preamble before `first_checked_byte`, and from there on.
std::string preamble_start(std::uint32_t crc);
std::string preamble_end();

/// Returns the CRC-32 of a file from `first_checked_byte` on.
using CrcOfFile = std::function<std::uint32_t(const Folder& folder, std::string_view name)>;

/// Returns what is wrong with the checkpoint, or nothing if it is whole. One that cannot be read, or is whole but of a
/// later format, is not damaged: that throws.
std::string damage_to(const Folder& folder, std::string_view name, const CrcOfFile& crc_of);

}  // namespace rondo::storage
