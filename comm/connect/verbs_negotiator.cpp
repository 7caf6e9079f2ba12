// The initiator proposes a queue pair and a pair of GIDs, and the listener accepts or declines. The initiator then
// probes with a read, and either proposes the next pair or says which transport it is to be.

#include <fmt/format.h>

#include <atomic>
#include <set>

#include "comm/connect/device_monitor.hpp"
#include "comm/connect/negotiator.hpp"
#include "comm/verbs/verbs_transport.hpp"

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

class VerbsNegotiator final : public Negotiator {
 public:
  explicit VerbsNegotiator(Setup setup) : setup_(std::move(setup)) {}

  const std::string& device_name() const override { return device_->name(); }
  std::shared_ptr<RdmaTransport> transport() const override { return transport_; }
  void negotiate(Role role, PeerConnection connection) override;

 private:
  class Pair;

  /// The index of this rank's GID, and the GID of another port.
  using GidRoute = std::pair<std::uint8_t, std::array<unsigned char, 16>>;

  /// A network on which nothing has worked after many tries is not tried again, since each try takes seconds.
  bool is_exhausted() const { return working_routes_.empty() && failed_routes_.size() >= 16; }

  Setup setup_;
  std::shared_ptr<const Device> device_ = std::make_shared<Device>(setup_.settings, setup_.users);
  std::shared_ptr<Completions> completions_ = std::make_shared<Completions>(device_);
  std::shared_ptr<VerbsTransport> transport_ =
      std::make_shared<VerbsTransport>(setup_.self, completions_, setup_.report_failure);
  DeviceMonitor monitor_{setup_.loop, *completions_, setup_.report_failure};
  std::set<GidRoute> working_routes_;
  std::set<GidRoute> failed_routes_;
};

class VerbsNegotiator::Pair final : public Negotiation {
 public:
  Pair(VerbsNegotiator& owner, PeerConnection connection)
      : Negotiation(owner.setup_, std::move(connection)), owner_(owner) {}

  void start(Role role) { role == Role::initiator ? propose() : answer(); }

 private:
  void answer() {
    await(step_, [this](bool has_come) {
      if (!has_come || step_.kind != Step::Kind::propose)
        return finish(has_come && step_.kind == Step::Kind::use_verbs);
      probe_value_ = probed_value;
      if (!has_same_link_layer() || !try_allocate({.remote_read = true, .is_polled = true}))
        return announce(Step::Kind::use_tcp);
      const auto pairs = gid_pairs(step_.info.gids(), queue_pair_->info().gids());
      const Step::Kind kind = step_.gid_pair >= pairs.size() ? Step::Kind::no_more_gid_pairs
                              : try_connect(pairs[step_.gid_pair].second, pairs[step_.gid_pair].first)
                                  ? Step::Kind::accept
                                  : Step::Kind::bad_gid_pair;
      const RemoteMemory probe{.address = reinterpret_cast<std::uint64_t>(&probe_value_),
                               .key = registration_->remote_key};
      send(Step{kind, step_.gid_pair, queue_pair_->info(), probe});
      answer();
    });
  }

  void propose() {
    probe_value_ = 0;
    if (owner_.is_exhausted()) return give_up();
    if (!try_allocate({.local_write = true, .is_polled = true})) return announce(Step::Kind::use_tcp);
    send(Step{Step::Kind::propose, gid_pair_, queue_pair_->info()});
    await(step_, [this](bool has_come) {
      if (!has_come || step_.kind == Step::Kind::use_tcp) return finish(false);
      if (step_.kind == Step::Kind::no_more_gid_pairs) return give_up();
      const auto [own, other] = gid_pairs(queue_pair_->info().gids(), step_.info.gids()).at(step_.gid_pair);
      route_ = {own.index, other.bytes};
      if (step_.kind != Step::Kind::accept || owner_.failed_routes_.contains(route_) || !try_connect(own, other)) {
        return try_next_gid_pair();
      }
      queue_pair_->transfer(IBV_WR_RDMA_READ, std::as_writable_bytes(std::span(&probe_value_, 1)),
                            registration_->local_key, step_.probe, QueuePair::probe_id, false);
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
    const Settings& settings = setup_.settings;
    const bool has_worked = owner_.working_routes_.contains(route_);
    if (waited > (has_worked ? settings.connect_timeout_seconds
                             : 3 * QueuePair::seconds_per_try(settings.host_timeout_seconds))) {
      if (!has_worked) owner_.failed_routes_.insert(route_);
      return try_next_gid_pair();
    }
    pause(waited, [this](double total) { watch_probe(total); });
  }

  void try_next_gid_pair() {
    ++gid_pair_;
    propose();
  }

  void give_up() {
    report_no_path(owner_.device_name());
    announce(Step::Kind::use_tcp);
  }

  bool has_same_link_layer() const {
    const bool is_ethernet = owner_.device_->port().is_ethernet();
    if (step_.info.is_ethernet == is_ethernet) return true;
    setup_.on_fallback(FallbackReason::no_path,
                       fmt::format("{} is on {}, and the port of {} is not; --rdma-device chooses ports",
                                   owner_.device_name(), is_ethernet ? "Ethernet" : "InfiniBand", connection_.host));
    return false;
  }

  bool try_allocate(Rights rights) {
    try {
      queue_pair_.emplace(owner_.device_);
      if (!registration_) registration_ = owner_.device_->try_register(payload_of(probe_value_), rights);
      if (!registration_) throw Error("no more memory may be locked (ulimit -l, --locked-memory)");
    } catch (const Error& error) {
      setup_.on_fallback(FallbackReason::shortage, error.what());
      return false;
    }
    return true;
  }

  bool try_connect(const Gid& own, const Gid& other) {
    return queue_pair_->try_connect(step_.info, own, other, setup_.settings);
  }

  void announce(Step::Kind outcome) {
    send_last(Step{outcome});
    finish(outcome == Step::Kind::use_verbs);
  }

  void finish(bool on_verbs) {
    if (on_verbs) {
      connection_.add_to_transport = [transport = owner_.transport_, peer = connection_.peer, host = connection_.host,
                                      pair = *queue_pair_] { transport->add(peer, host, pair); };
    }
    queue_pair_.reset();
    publish(!on_verbs);
  }

  VerbsNegotiator& owner_;
  std::uint32_t gid_pair_ = 0;
  GidRoute route_;
  /// The latest step that the other end has sent.
  Step step_;
  std::uint64_t probe_value_ = 0;
  Registration registration_;
  std::optional<QueuePair> queue_pair_;
};

void VerbsNegotiator::negotiate(Role role, PeerConnection connection) {
  std::make_shared<Pair>(*this, std::move(connection))->start(role);
}

}  // namespace

std::unique_ptr<Negotiator> open_verbs(const Negotiator::Setup& setup) {
  return std::make_unique<VerbsNegotiator>(setup);
}

}  // namespace rondo::comm
