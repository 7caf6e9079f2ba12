#include "app_api/files/crc.hpp"

#include <zlib.h>

#include <utility>

namespace rondo::storage {
namespace {

/// zlib inverts the remainder before the first byte and after the last.
constexpr std::uint32_t all_ones = 0xffffffff;

std::uint32_t after_zeros(std::uint32_t remainder, off_t count) { return crc32_combine(remainder, 0, count); }

}  // namespace

PartialCrc::PartialCrc(off_t offset, std::string_view bytes)
    : remainder_(crc32_z(all_ones, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) ^ all_ones),
      end_(offset + std::ssize(bytes)) {}

PartialCrc operator+(PartialCrc left, PartialCrc right) {
  if (left.end_ > right.end_) std::swap(left, right);
  right.remainder_ ^= after_zeros(left.remainder_, right.end_ - left.end_);
  return right;
}

std::uint32_t PartialCrc::value_from(off_t first) const {
  return remainder_ ^ after_zeros(all_ones, end_ - first) ^ all_ones;
}

}  // namespace rondo::storage
