#include "app_api/files/checksum.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sodium.h>

#include <array>

namespace rondo::storage {
namespace {

constexpr std::string_view crc_opening = "Rondo checkpoint\ncrc32 ";
constexpr std::string_view blake2b_opening = "Rondo checkpoint\nblake2b ";
constexpr std::string_view format_opening = "format ";
constexpr std::size_t digest_bytes = 32;
constexpr off_t first_byte_under_blake2b = blake2b_opening.size() + 2 * digest_bytes + 1;
static_assert(first_checked_byte == crc_opening.size() + 8 + 1);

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

std::string preamble_start(std::uint32_t crc) { return fmt::format("{}{:08x}\n", crc_opening, crc); }

std::string preamble_end() {
  std::string text = fmt::format("{}{}\n", format_opening, checkpoint_format);
  text.resize(preamble_bytes - first_checked_byte);
  return text;
}

std::string damage_to(const Folder& folder, std::string_view name, const CrcOfFile& crc_of) {
  const std::string what = folder.describe("read", name);
  const Descriptor file = folder.open(name, O_RDONLY);
  checked(file.get(), what);
  const std::string preamble = read_block(file, 0, what);
  if (std::ssize(preamble) < preamble_bytes) return "it is cut short";
  const bool has_crc = preamble.starts_with(crc_opening);
  if (!has_crc && !preamble.starts_with(blake2b_opening))
    return "it is corrupt, and does not begin as a checkpoint does";
  const std::string start =
      has_crc ? preamble_start(crc_of(folder, name))
              : fmt::format("{}{}\n", blake2b_opening, checksum_of(file, first_byte_under_blake2b, what));
  if (!preamble.starts_with(start)) return "it is corrupt or cut short, and fails its checksum";

  const int format = std::stoi(preamble.substr(start.size() + format_opening.size()));
  if (format <= checkpoint_format) return "";
  throw InputError(fmt::format("cannot {}: it has format {}, and Rondo {} reads up to {}; use a later Rondo",
                               folder.describe("resume from", name), format, RONDO_VERSION, checkpoint_format));
}

}  // namespace rondo::storage
