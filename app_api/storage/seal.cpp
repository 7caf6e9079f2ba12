#include "app_api/storage/seal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sodium.h>

#include <array>
#include <vector>

#include "topology/descriptor.hpp"

namespace rondo::storage {
namespace {

constexpr std::string_view seal_opening = "Rondo checkpoint\nblake2b ";
constexpr std::string_view format_opening = "format ";
constexpr std::size_t digest_bytes = 32;
constexpr std::size_t first_sealed_byte = seal_opening.size() + 2 * digest_bytes + 1;

/// The first two lines, as the rest of the file calls for them.
std::string lines_with_digest(const Descriptor& file, const std::string& what) {
  if (sodium_init() < 0) throw Error("cannot start libsodium");
  crypto_generichash_state state;
  crypto_generichash_init(&state, nullptr, 0, digest_bytes);
  std::vector<unsigned char> block(1 << 18);
  for (off_t place = first_sealed_byte, count = 1; count > 0; place += count) {
    count = checked(pread(file.get(), block.data(), block.size(), place), what);
    crypto_generichash_update(&state, block.data(), count);
  }
  std::array<unsigned char, digest_bytes> digest{};
  crypto_generichash_final(&state, digest.data(), digest.size());
  return fmt::format("{}{:02x}\n", seal_opening, fmt::join(digest, ""));
}

}  // namespace

void seal(const std::filesystem::path& file) {
  const std::string what = "write " + file.string();
  const Descriptor opened(checked(open(file.c_str(), O_RDWR | O_CLOEXEC), what));
  const auto put = [&](const std::string& text, off_t place) {
    if (std::cmp_not_equal(pwrite(opened.get(), text.data(), text.size(), place), text.size())) throw_errno(what);
  };
  put(fmt::format("{}{}\n", format_opening, checkpoint_format), first_sealed_byte);
  put(lines_with_digest(opened, what), 0);
}

std::string damage_to(const std::filesystem::path& file) {
  const std::string what = "read " + file.string();
  const Descriptor opened(checked(open(file.c_str(), O_RDONLY | O_CLOEXEC), what));
  std::string preamble(seal_bytes, '\0');
  if (std::cmp_less(checked(read(opened.get(), preamble.data(), seal_bytes), what), seal_bytes))
    return "it is cut short";
  if (!preamble.starts_with(seal_opening)) return "it is corrupt, and does not begin as a checkpoint does";
  if (!preamble.starts_with(lines_with_digest(opened, what)))
    return "it is corrupt or cut short, and fails its checksum";

  const int format = std::stoi(preamble.substr(first_sealed_byte + format_opening.size()));
  if (format <= checkpoint_format) return "";
  throw InputError(
      fmt::format("cannot resume from {}: it has format {}, and Rondo {} reads up to {}; use a later Rondo",
                  file.string(), format, RONDO_VERSION, checkpoint_format));
}

}  // namespace rondo::storage
