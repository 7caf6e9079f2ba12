#pragma once

#include <span>
#include <vector>

#include <rondo/grid.hpp>
#include <rondo/kernel.hpp>

namespace rondo::detail {

template <class Real>
using Patches = std::span<const PatchOf<Real>>;

/// Moves values from one way of sharing out an index space to another: wherever a rank's source box meets a rank's
/// target box, the overlap travels. Halo fills, halo sums and FFT transposes are all this.
class Exchange {
 public:
  enum class Mode { copy, add };

  /// One source and one target for each rank. Along an axis whose `period` is not 0, the indices repeat.
  Exchange(Communicator ranks, std::span<const Box> sources, std::span<const Box> targets, Index3 period = {});

  /// Collective. The patches must hold this rank's source and target. If they are one array, what is already in place
  /// stays as it is. Additions come in a fixed order, so a run repeats.
  template <class Real>
  void run(const PatchOf<Real>& from, const PatchOf<Real>& to, Mode mode = Mode::copy) {
    run<Real>(std::span(&from, 1), std::span(&to, 1), mode);
  }

  /// The same for several arrays of one width, which share one message to each rank.
  template <class Real>
  void run(Patches<Real> from, Patches<Real> to, Mode mode = Mode::copy);

 private:
  /// A region of the target, and how far it lies from where the source has it.
  struct Piece {
    Box region;
    Index3 shift;
  };

  struct Message {
    int rank;
    std::vector<Piece> pieces;
    std::int64_t size;
  };

  /// The messages of one direction, end to end, where kernels and the network can reach them.
  struct Mailbag {
    std::vector<Message> messages;
    std::int64_t size = 0;
    Storage<std::byte> buffer;
    Storage<std::byte>::HostMirror host;
    Pin pin;

    void add(int rank, std::vector<Piece> pieces);
    void make_room(std::int64_t bytes_each, const Communicator& ranks);
  };

  static std::vector<Piece> overlap(const Box& source, const Box& target, Index3 period);
  template <class Real>
  void pack(Patches<Real> from);
  template <class Real>
  void unpack(Patches<Real> to, Mode mode) const;

  Communicator ranks_;
  std::vector<Piece> local_;
  Mailbag outgoing_;
  Mailbag incoming_;
};

}  // namespace rondo::detail
