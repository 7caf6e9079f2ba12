#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "comm/base/bytes.hpp"

namespace rondo::comm {

/// Parts of a collective that travel in one message, each after a header that says whose it is. A long part leaves only
/// its header here, so that its receiver can check the length before it waits for the part.
class Records {
 public:
  struct Header {
    std::int32_t from;
    std::int32_t to;
    /// This is `stated_length` of the part's.
    std::uint32_t bytes;
  };

  static std::uint32_t stated_length(std::size_t bytes) {
    return std::min<std::size_t>(bytes, std::numeric_limits<std::uint32_t>::max());
  }

  /// A part of more than `longest` bytes is long.
  explicit Records(std::size_t longest) : longest_(longest) {}

  ConstBytes bytes() const { return bytes_; }
  void append(ConstBytes records) { bytes_.insert(bytes_.end(), records.begin(), records.end()); }

  void add(int from, int to, ConstBytes part) {
    append(payload_of(Header{from, to, stated_length(part.size())}));
    if (part.size() <= longest_) append(part);
  }

  /// Calls `visit` with the header and all the bytes of each record.
  void for_each(const auto& visit) const {
    for (ConstBytes rest = bytes_; !rest.empty();) {
      const auto header = value_in<Header>(rest);
      const ConstBytes record = rest.first(sizeof header + (header.bytes <= longest_ ? header.bytes : 0));
      rest = rest.subspan(record.size());
      visit(header, record);
    }
  }

  /// Removes and returns the records whose receivers are `chosen`.
  Records extract(const auto& chosen) {
    Records taken(longest_);
    Records kept(longest_);
    for_each([&](const Header& header, ConstBytes record) { (chosen(header.to) ? taken : kept).append(record); });
    *this = std::move(kept);
    return taken;
  }

 private:
  std::size_t longest_;
  std::vector<std::byte> bytes_;
};

}  // namespace rondo::comm
