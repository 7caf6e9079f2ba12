#pragma once

#include <span>
#include <string>

#include "app_api/files/checksum.hpp"
#include "app_api/storage/relay.hpp"

namespace rondo::storage {

/// A file of which each rank reads the bytes that it needs. It changes nothing in the folder.
class FileReader {
 public:
  /// Only rank 0 gives the folder and the name. Another rank reads for itself if it finds the very same file at that
  /// path. Collective.
  FileReader(const Communicator& world, const Folder* folder, std::string_view name);

  template <class T>
  void read(off_t offset, std::span<T> values) const {
    read_bytes(offset, {reinterpret_cast<char*>(values.data()), values.size_bytes()});
  }
  /// Serves the reads of the ranks that lack the file. It must follow any reads, before the ranks wait for each other
  /// in another way. Collective.
  void relay() const;

  /// Returns the CRC-32 from `first` on, of which each rank that has the file computes a share. Collective.
  std::uint32_t crc_from(off_t first) const;

 private:
  /// Opens the file if this rank has it, and says whether it has. Collective.
  bool find(const Folder* folder, std::string_view name);
  void read_bytes(off_t offset, std::span<char> bytes) const;

  const Communicator& world_;
  std::string what_;
  Descriptor file_;
  Relay relay_;
};

/// Runs `choose` on rank 0, while the other ranks help with each CRC of a checkpoint that it asks for. Collective.
void with_help_for_crcs(const Communicator& world, const std::function<void(const CrcOfFile&)>& choose);

}  // namespace rondo::storage
