#include "app_api/files/checksum.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sodium.h>

#include <array>

namespace rondo::storage {
namespace {

constexpr std::string_view preamble_opening = "Rondo checkpoint\nblake2b ";
constexpr std::string_view format_opening = "format ";
constexpr std::size_t digest_bytes = 32;
constexpr std::size_t first_checked_byte = preamble_opening.size() + 2 * digest_bytes + 1;

/// Returns the first two lines of the preamble, with the checksum that the rest of the file has now.
std::string lines_with_checksum(const Descriptor& file, std::string_view what) {
  return fmt::format("{}{}\n", preamble_opening, checksum_of(file, first_checked_byte, what));
}

}  // namespace

std::string checksum_of(const Descriptor& file, off_t offset, std::string_view what) {
  if (sodium_init() < 0) throw Error("cannot start libsodium");
  crypto_generichash_state state;
  crypto_generichash_init(&state, nullptr, 0, digest_bytes);
  for (std::string block; !(block = read_block(file, offset, what)).empty(); offset += std::ssize(block)) {
    crypto_generichash_update(&state, reinterpret_cast<const unsigned char*>(block.data()), block.size());
  }
  std::array<unsigned char, digest_bytes> digest{};
  crypto_generichash_final(&state, digest.data(), digest.size());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

void write_preamble(const Descriptor& file, std::string_view what) {
  const auto put = [&](const std::string& text, off_t place) {
    if (std::cmp_not_equal(pwrite(file.get(), text.data(), text.size(), place), text.size())) throw_errno(what);
  };
  put(fmt::format("{}{}\n", format_opening, checkpoint_format), first_checked_byte);
  put(lines_with_checksum(file, what), 0);
}

std::string damage_to(const Folder& folder, std::string_view name) {
  const std::string what = folder.describe("read", name);
  const Descriptor file = folder.open(name, O_RDONLY);
  checked(file.get(), what);
  const std::string preamble = read_block(file, 0, what);
  if (preamble.size() < preamble_bytes) return "it is cut short";
  if (!preamble.starts_with(preamble_opening)) return "it is corrupt, and does not begin as a checkpoint does";
  if (!preamble.starts_with(lines_with_checksum(file, what)))
    return "it is corrupt or cut short, and fails its checksum";

  const int format = std::stoi(preamble.substr(first_checked_byte + format_opening.size()));
  if (format <= checkpoint_format) return "";
  throw InputError(fmt::format("cannot {}: it has format {}, and Rondo {} reads up to {}; use a later Rondo",
                               folder.describe("resume from", name), format, RONDO_VERSION, checkpoint_format));
}

}  // namespace rondo::storage
