#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "app_api/spectral/transpose_routes.hpp"

namespace rondo::detail {

/// The buffers for one call of a transpose at a time: a redistribution for each hop of its routes.
class TransposeBuffers {
 public:
  TransposeBuffers(const std::shared_ptr<Peers>& peers, const TransposeRoutes& routes);

  // These two do what those of a `Redistribution` do.
  template <class Real>
  std::vector<Pieces<Real>> pieces_of(Direction direction, Patches<Real> arrays) const;
  template <class Real>
  std::vector<Pieces<Real>> input_buffers(Direction direction, std::size_t arrays, int width);

 private:
  template <class Real>
  friend class PendingTranspose;

  static std::size_t hop_number(Direction direction, std::size_t nth) {
    return direction == Direction::forward ? nth : 2 - nth;
  }

  Redistribution direct_;
  std::array<std::size_t, 2> direct_pieces_;
  /// It is empty unless this rank handles gathered pieces.
  std::vector<Redistribution> hops_;
  /// Going forward, piece i of hop n + 1 is piece `places_[n][i]` of those that hop n has brought.
  std::array<std::vector<std::size_t>, 2> places_;
};

/// A transpose between its start and its finish. Its calls mean what those of a `PendingRedistribution` do, and all
/// ranks must make `wait`, `release` and `finish` of their pending transposes in one order.
template <class Real>
class PendingTranspose {
 public:
  PendingTranspose(TransposeBuffers& buffers, Direction direction, std::vector<Pieces<Real>> from, Patches<Real> to,
                   const CollectiveCall& call);

  void progress();
  void wait();
  const PatchList<Real>& arrivals(std::size_t array) const {
    return arrivals_.empty() ? direct_->arrivals(array) : arrivals_[array];
  }
  void release();
  void finish();

 private:
  /// Waits for the hop before, and passes on what that has brought.
  void start_hop(std::size_t nth);

  TransposeBuffers& buffers_;
  Direction direction_;
  Patches<Real> to_;
  const CollectiveCall& call_;
  std::vector<int> widths_;
  std::optional<PendingRedistribution<Real>> direct_;
  /// These are in the order in which they run.
  std::array<std::optional<PendingRedistribution<Real>>, 3> hops_;
  /// It is empty until gathered pieces have arrived, and then holds the direct ones too.
  std::vector<PatchList<Real>> arrivals_;
};

/// Moves the data of a transform from one distribution to another. Making one is collective.
class Transpose {
 public:
  Transpose(std::shared_ptr<Peers> peers, const Distribution& sources, const Distribution& targets,
            std::size_t bytes_per_number);

  /// The numbers for each index.
  int width() const { return width_; }
  /// Returns how many fields of a batch should share their messages. All ranks get the same answer.
  std::size_t fields_per_message() const { return fields_per_message_; }
  /// Calls that are under way at once take different sets of buffers. Each is made on first use.
  TransposeBuffers& buffers(std::size_t set) { return buffers_.try_emplace(set, peers_, routes_).first->second; }

 private:
  std::shared_ptr<Peers> peers_;
  int width_;
  RankPlaces places_;
  TransposeRoutes routes_;
  std::size_t fields_per_message_;
  std::map<std::size_t, TransposeBuffers> buffers_;
};

}  // namespace rondo::detail
