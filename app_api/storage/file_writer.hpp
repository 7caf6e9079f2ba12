#pragma once

#include <span>
#include <vector>

#include "app_api/files/hdf5.hpp"
#include "app_api/files/partial_file.hpp"
#include "app_api/files/write_queue.hpp"
#include "app_api/storage/relay.hpp"

namespace rondo::storage {

/// An HDF5 file that all ranks write. Rank 0 lays it out with serial HDF5 in a sparse file in memory, where the
/// datasets of fields and particles are holes. The ranks write those at their offsets, and rank 0 all that lies between
/// them. So HDF5 never touches the disk, and each byte passes once through some rank's `WriteQueue`.
class FileWriter {
 public:
  /// Only rank 0 gives the file. Another rank writes to it if it finds there the random token that rank 0 has just
  /// written. A checkpoint gets a CRC and room for its preamble. Collective.
  FileWriter(const Communicator& world, WriteQueue& queue, const PartialFile* file, bool is_checkpoint);

  /// This is empty on every rank but 0.
  const Hdf5Object& root() const { return root_; }
  /// Returns the offset in the file of each dataset that `add_placeholder` has made. Collective.
  std::vector<off_t> offsets_of(std::span<const Hdf5Object> placeholders);

  template <class T>
  void write(off_t offset, std::span<const T> values) {
    write_bytes(offset, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }
  /// Passes on the writes of the ranks that lack the file. It must follow any writes, before the ranks wait for each
  /// other in another way. Collective.
  void relay();

  /// All ranks agree on this sum over the placeholders.
  std::int64_t bytes_of_arrays() const { return bytes_of_arrays_; }
  /// Returns the path at which this rank has found the file, or nothing.
  std::filesystem::path path_here() const { return relay_.parent ? std::filesystem::path() : path_; }

  /// Returns the outcome of this rank's writes. All that is then missing is the start of a checkpoint's preamble.
  std::future<WriteQueue::Outcome> close();

 private:
  /// Opens the file for the queue if this rank can write to it, and says whether it can. Collective.
  bool find(const PartialFile* file, bool needs_crc);
  void write_bytes(off_t offset, std::string_view bytes);
  void copy_from_layout(off_t from, off_t to);

  const Communicator& world_;
  WriteQueue& queue_;
  std::filesystem::path path_;
  std::future<WriteQueue::Outcome> outcome_;
  Relay relay_;
  /// The HDF5 file begins at this offset.
  off_t base_;
  std::int64_t bytes_of_arrays_ = 0;

  Descriptor layout_;
  Hdf5Object root_;
  std::vector<ByteRange> holes_;
};

/// Writes the first bytes of a file whose other bytes a `FileWriter` writes.
void write_start_of(const PartialFile& file, std::string_view bytes);

}  // namespace rondo::storage
