#include "comm/connect/verbs_negotiator.hpp"

#include <fmt/format.h>

#include <atomic>

#include "comm/connect/pending_connection.hpp"

namespace rondo::comm {
namespace {

constexpr std::uint64_t probed_value = 0x0123'4567'89ab'cdef;

struct Step {
  enum class Kind : std::uint32_t { propose, accept, bad_gid_pair, no_more_gid_pairs, use_tcp, use_verbs };

  Kind kind = Kind::use_tcp;
  std::uint32_t gid_pair = 0;
  QueuePair::PeerInfo info = {};
  /// Where the initiator may read `probed_value`.
  RemoteMemory probe = {};
};

}  // namespace

class VerbsNegotiator::Negotiation final : public PendingConnection {
 public:
  Negotiation(VerbsNegotiator& owner, Descriptor connection, std::string host, Done done)
      : PendingConnection(owner.loop_), owner_(owner), done_(std::move(done)), host_(std::move(host)) {
    socket.assign(asio::ip::tcp::v6(), connection.release());
    fail_if_host_silent_for(owner.settings_.host_timeout_seconds);
  }

  void start(Role role) { role == Role::initiator ? propose() : answer(); }

 private:
  void answer() {
    await_step([this] {
      if (step_.kind != Step::Kind::propose) return finish(step_.kind == Step::Kind::use_verbs);
      probe_value_ = probed_value;
      if (!try_allocate(IBV_ACCESS_REMOTE_READ)) return announce(Step::Kind::use_tcp);
      const auto pairs = gid_pairs(step_.info.gids(), queue_pair_->info().gids());
      const Step::Kind kind = step_.gid_pair >= pairs.size() ? Step::Kind::no_more_gid_pairs
                              : try_connect(pairs[step_.gid_pair].second, pairs[step_.gid_pair].first)
                                  ? Step::Kind::accept
                                  : Step::Kind::bad_gid_pair;
      const RemoteMemory probe{.address = reinterpret_cast<std::uint64_t>(&probe_value_), .key = registration_->rkey};
      send(Step{kind, step_.gid_pair, queue_pair_->info(), probe});
      answer();
    });
  }

  void propose() {
    probe_value_ = 0;
    if (owner_.is_exhausted()) return give_up();
    if (!try_allocate(IBV_ACCESS_LOCAL_WRITE)) return announce(Step::Kind::use_tcp);
    send(Step{Step::Kind::propose, gid_pair_, queue_pair_->info()});
    await_step([this] {
      if (step_.kind == Step::Kind::use_tcp) return finish(false);
      if (step_.kind == Step::Kind::no_more_gid_pairs) return give_up();
      const auto [own, other] = gid_pairs(queue_pair_->info().gids(), step_.info.gids()).at(step_.gid_pair);
      route_ = {own.index, other.bytes};
      if (step_.kind != Step::Kind::accept || owner_.failed_routes_.contains(route_) || !try_connect(own, other)) {
        return try_next_gid_pair();
      }
      queue_pair_->transfer(IBV_WR_RDMA_READ, std::as_writable_bytes(std::span(&probe_value_, 1)), registration_->lkey,
                            step_.probe, QueuePair::probe_id, false);
      watch_probe(0);
    });
  }

  /// The completion queue belongs to the other thread, which may be computing, so this watches the read's target.
  void watch_probe(double waited) {
    if (std::atomic_ref(probe_value_) == probed_value) {
      owner_.working_routes_.insert(route_);
      return announce(Step::Kind::use_verbs);
    }
    // A new route is given time for a first packet that is lost while a switch learns of it.
    const Settings& settings = owner_.settings_;
    const bool has_worked = owner_.working_routes_.contains(route_);
    if (waited > (has_worked ? settings.connect_timeout_seconds
                             : 3 * QueuePair::seconds_per_try(settings.host_timeout_seconds))) {
      if (!has_worked) owner_.failed_routes_.insert(route_);
      return try_next_gid_pair();
    }
    const double pause = std::clamp(waited / 4, 20e-6, 0.02);
    pause_.start(pause, [this, keep = shared_from_this(), waited, pause] { watch_probe(waited + pause); });
  }

  void try_next_gid_pair() {
    ++gid_pair_;
    propose();
  }

  void give_up() {
    owner_.on_fallback_(FallbackReason::no_path,
                        fmt::format("no packet gets from {} to {} and back", owner_.device_->port().name(), host_));
    announce(Step::Kind::use_tcp);
  }

  bool try_allocate(int access) {
    queue_pair_.reset();
    try {
      queue_pair_.emplace(owner_.device_);
      if (!registration_)
        registration_ = owner_.device_->try_register(std::as_bytes(std::span(&probe_value_, 1)), access);
      if (!registration_) throw Error("no more memory may be locked (ulimit -l, --locked-memory)");
    } catch (const Error& error) {
      owner_.on_fallback_(FallbackReason::shortage, error.what());
      return false;
    }
    return true;
  }

  bool try_connect(const Gid& own, const Gid& other) {
    return queue_pair_->try_connect(step_.info, own, other, owner_.settings_.host_timeout_seconds);
  }

  /// A socket whose other end has gone is kept: it is for that rank's agent to say why.
  void await_step(std::function<void()> then) {
    receive(step_, [this, then = std::move(then)](ErrorCode error) {
      if (error == asio::error::timed_out) throw Error("the link to " + host_ + " went dark during a handshake");
      error ? finish(false) : then();
    });
  }

  void announce(Step::Kind outcome) {
    send(Step{outcome});
    finish(outcome == Step::Kind::use_verbs);
  }

  void finish(bool on_verbs) {
    on_verbs ? done_(std::move(queue_pair_), {}) : done_(std::nullopt, release());
    queue_pair_.reset();
  }

  VerbsNegotiator& owner_;
  Done done_;
  std::string host_;
  std::uint32_t gid_pair_ = 0;
  GidRoute route_;
  Timer pause_{owner_.loop_};
  /// The latest step that the other end has sent.
  Step step_;
  std::uint64_t probe_value_ = 0;
  Device::Registration registration_;
  std::optional<QueuePair> queue_pair_;
};

VerbsNegotiator::VerbsNegotiator(asio::io_context& loop, std::shared_ptr<const Device> device, const Settings& settings,
                                 OnFallback on_fallback)
    : loop_(loop), device_(std::move(device)), settings_(settings), on_fallback_(std::move(on_fallback)) {}

void VerbsNegotiator::negotiate(Role role, Descriptor socket, std::string host, Done done) {
  std::make_shared<Negotiation>(*this, std::move(socket), std::move(host), std::move(done))->start(role);
}

}  // namespace rondo::comm
