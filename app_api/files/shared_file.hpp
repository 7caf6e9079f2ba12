#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "topology/base/descriptor.hpp"

// These functions are for a file of which processes on several hosts each write other bytes, in the same pages. Lustre
// and GPFS keep their clients' caches coherent. NFS promises only that an open sees what was written before a close.

namespace rondo::storage {

/// Opens a file that exists, such that a write changes no byte beside its own. The descriptor is empty if that fails,
/// and errno says why.
Descriptor open_shared(const std::filesystem::path& path);

/// Returns false for the file systems whose clients may write back whole pages or files, over what others have written.
bool allows_writers_on_several_hosts(const Descriptor& file);

// These two return errno, or 0.

int write_at(const Descriptor& file, off_t offset, std::string_view bytes);
/// A network file system may report a full disk or a quota only here.
int flush_and_close(Descriptor file);

/// Throws if the file ends before the buffer is full.
void read_at(const Descriptor& file, off_t offset, std::span<char> buffer, std::string_view what);

/// Returns a text that is the same for one file on every host, and differs for a copy of it, or nothing if the file
/// cannot be read.
std::string identity_of(const Descriptor& file);

}  // namespace rondo::storage
