#include "app_api/mpi/objects/layout.hpp"

#include <algorithm>

namespace rondo::mpi {
namespace {

/// Returns the bounds of all a part's items, given those of one.
Layout::Bounds spread_over(const Layout::Part& part, Layout::Bounds one) {
  const MPI_Aint last = static_cast<MPI_Aint>(part.count - 1) * part.stride;
  return {part.offset + one.lower + std::min<MPI_Aint>(last, 0), part.offset + one.upper + std::max<MPI_Aint>(last, 0)};
}

}  // namespace

Layout::Layout(const Scalar& scalar, std::size_t alignment)
    : scalar_(&scalar),
      size_(scalar.size),
      elements_(1),
      alignment_(alignment),
      bounds_{0, static_cast<MPI_Aint>(size_)},
      true_bounds_(bounds_) {}

Layout::Layout(std::vector<Part> parts) {
  std::erase_if(parts, [](const Part& part) {
    return part.count == 0 ||
           (part.layout->size_ == 0 && !part.layout->lower_is_fixed_ && !part.layout->upper_is_fixed_);
  });
  for (const Part& part : parts) take_bounds(part, &part == parts.data());
  std::erase_if(parts, [](const Part& part) { return part.layout->size_ == 0; });
  for (const Part& part : parts) take_data(part);
  parts_ = std::move(parts);
}

void Layout::take_bounds(const Part& part, bool is_first) {
  const auto widen = [&](MPI_Aint& bound, bool& is_fixed, MPI_Aint other, bool other_is_fixed, bool other_is_wider) {
    if (is_first || (is_fixed == other_is_fixed ? other_is_wider : other_is_fixed)) bound = other;
    is_fixed |= other_is_fixed;
  };
  const auto [lower, upper] = spread_over(part, part.layout->bounds_);
  widen(bounds_.lower, lower_is_fixed_, lower, part.layout->lower_is_fixed_, lower < bounds_.lower);
  widen(bounds_.upper, upper_is_fixed_, upper, part.layout->upper_is_fixed_, upper > bounds_.upper);
}

void Layout::take_data(const Part& part) {
  const Layout& item = *part.layout;
  const Bounds data = spread_over(part, item.true_bounds_);
  if (size_ == 0) {
    true_bounds_ = {data.lower, data.lower};
    scalar_ = item.scalar_;
  }
  gapless_ = gapless_ && item.is_dense(part.count, part.stride) && data.lower == true_bounds_.upper;
  true_bounds_ = {std::min(true_bounds_.lower, data.lower), std::max(true_bounds_.upper, data.upper)};
  if (scalar_ != item.scalar_) scalar_ = nullptr;
  size_ += part.count * item.size_;
  elements_ += part.count * item.elements_;
  alignment_ = std::max(alignment_, item.alignment_);
}

void Layout::fix_bounds(std::optional<MPI_Aint> lower, std::optional<MPI_Aint> upper) {
  bounds_ = {lower.value_or(bounds_.lower), upper.value_or(bounds_.upper)};
  lower_is_fixed_ |= lower.has_value();
  upper_is_fixed_ |= upper.has_value();
}

void Layout::pad() {
  const auto alignment = static_cast<MPI_Aint>(alignment_);
  if (!upper_is_fixed_) bounds_.upper += (alignment - extent() % alignment) % alignment;
}

template <class Visit>
void Layout::walk(MPI_Aint address, std::size_t count, MPI_Aint stride, Visit& visit) const {
  if (is_dense(count, stride)) return visit(address + true_bounds_.lower, count * size_);
  for (std::size_t item = 0; item < count; ++item, address += stride) {
    if (gapless_) {
      visit(address + true_bounds_.lower, size_);
    } else {
      for (const Part& part : parts_) part.layout->walk(address + part.offset, part.count, part.stride, visit);
    }
  }
}

void Layout::pack(MPI_Aint address, std::size_t count, std::byte* packed) const {
  auto take = [&](MPI_Aint from, std::size_t bytes) {
    comm::move_bytes({pointer_to(from), bytes}, packed);
    packed += bytes;
  };
  walk(address, count, extent(), take);
}

void Layout::unpack(comm::ConstBytes packed, MPI_Aint address) const {
  if (packed.empty()) return;
  auto put = [&](MPI_Aint to, std::size_t bytes) {
    const comm::ConstBytes run = packed.first(std::min(bytes, packed.size()));
    comm::move_bytes(run, pointer_to(to));
    packed = packed.subspan(run.size());
  };
  walk(address, (packed.size() + size_ - 1) / size_, extent(), put);
}

std::optional<std::size_t> Layout::elements_in(std::size_t bytes) const {
  if (size_ == 0) return 0;
  std::size_t elements = bytes / size_ * elements_;
  bytes %= size_;
  for (const Part& part : parts_) {
    const std::size_t within = std::min(bytes, part.count * part.layout->size_);
    const std::optional<std::size_t> more = part.layout->elements_in(within);
    if (!more) return std::nullopt;
    elements += *more;
    bytes -= within;
  }
  return bytes == 0 ? std::optional(elements) : std::nullopt;
}

std::size_t Layout::bytes_in(std::size_t elements) const {
  if (elements_ == 0) return 0;
  std::size_t bytes = elements / elements_ * size_;
  elements %= elements_;
  for (const Part& part : parts_) {
    const std::size_t within = std::min(elements, part.count * part.layout->elements_);
    bytes += part.layout->bytes_in(within);
    elements -= within;
  }
  return bytes;
}

}  // namespace rondo::mpi
