#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string_view>

namespace rondo::storage {

/// What some parts of a file add to its CRC-32. A CRC is linear, so the parts may be cut anywhere and added in any
/// order.
class PartialCrc {
 public:
  PartialCrc() = default;
  PartialCrc(off_t offset, std::string_view bytes);

  friend PartialCrc operator+(PartialCrc left, PartialCrc right);

  /// Returns zlib's and gzip's CRC-32 of the file from `first` on, once each of those bytes has been added once.
  std::uint32_t value_from(off_t first) const;

 private:
  /// This is the remainder of a file that ends at `end_`, and has zeros outside the parts.
  std::uint32_t remainder_ = 0;
  off_t end_ = 0;
};

}  // namespace rondo::storage
