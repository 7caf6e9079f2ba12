#pragma once

#include <rondo/communicator.hpp>

namespace rondo {

/// Joins ranks that have spawned to those that they spawned. In its messages, a rank is one of the other side.
class Intercommunicator : public PointToPoint {
 public:
  /// The ranks of the other side.
  int remote_size() const { return remote_size_; }

  /// One communicator of both sides, which all of them must call for. The side with the lower `key` comes first; with
  /// equal keys, the parents. Each side keeps its order.
  Communicator merge(int key = 0, Caller caller = Caller::current()) const { return both_.split(0, key, caller); }

 private:
  friend comm::Endpoint;

  Intercommunicator(std::shared_ptr<comm::Context> across, int remote_size, Communicator both)
      : PointToPoint(std::move(across)), remote_size_(remote_size), both_(std::move(both)) {}

  int remote_size_;
  /// The parents, then the children.
  Communicator both_;
};

}  // namespace rondo
