// The initiator offers its address, and the listener answers with its own or declines. The initiator then sends a probe
// through the fabric, the listener sends one back, and the initiator says which transport it is to be.

#include <fmt/format.h>

#include <set>

#include "comm/connect/negotiator.hpp"
#include "comm/fabric/fabric_transport.hpp"
#include "comm/fabric/signal_guard.hpp"

namespace rondo::comm {
namespace {

struct FabricStep {
  enum class Kind : std::uint32_t { offer, use_tcp, use_fabric };

  Kind kind = Kind::use_tcp;
  /// An address means something only to the same provider, in the same format.
  std::uint32_t address_format = 0;
  std::array<char, 32> provider = {};
  FabricTransport::PeerInfo info = {};
};

JobKey job_key_of(const Secret& secret) {
  return value_in<JobKey>(payload_of(Handshake().sign(secret, Role::listener, {}).signature));
}

class FabricNegotiator final : public Negotiator {
 public:
  explicit FabricNegotiator(Setup setup) : setup_(std::move(setup)) {
    offer_.address_format = device_->info().addr_format;
    std::string_view(device_->info().fabric_attr->prov_name).copy(offer_.provider.data(), offer_.provider.size() - 1);
    poll_for_the_process();
    check_every_second();
  }

  const std::string& device_name() const override { return device_->name(); }
  std::shared_ptr<RdmaTransport> transport() const override { return transport_; }
  void negotiate(Role role, PeerConnection connection) override;

 private:
  class Pair;

  void poll_for_the_process() {
    timer_.start(std::chrono::duration<double>(transport_->make_progress_if_unattended()).count(),
                 [this] { poll_for_the_process(); });
  }

  void check_every_second() {
    check_timer_.start(1, [this] { check_every_second(); });
    transport_->check_for_losses();
  }

  Setup setup_;
  std::shared_ptr<FabricDevice> device_ =
      std::make_shared<FabricDevice>(setup_.settings, setup_.users, job_key_of(setup_.secret));
  std::shared_ptr<FabricTransport> transport_ =
      std::make_shared<FabricTransport>(setup_.self, device_, setup_.settings, setup_.report_failure);
  FabricStep offer_{.kind = FabricStep::Kind::offer, .info = transport_->info()};
  Timer timer_{setup_.loop};
  Timer check_timer_{setup_.loop};
  std::set<std::string> reached_hosts_;
  /// These are not tried again, since each try takes seconds.
  std::set<std::string> unreached_hosts_;
};

class FabricNegotiator::Pair final : public Negotiation {
 public:
  Pair(FabricNegotiator& owner, PeerConnection connection)
      : Negotiation(owner.setup_, std::move(connection)), owner_(owner), transport_(*owner.transport_) {}

  void start(Role role) { role == Role::initiator ? offer() : answer(); }

 private:
  void offer() {
    // A network on which nothing has worked after many tries is given up as a whole.
    const std::set<std::string>& unreached = owner_.unreached_hosts_;
    if (unreached.contains(connection_.host) || (owner_.reached_hosts_.empty() && unreached.size() >= 16))
      return announce(false);
    send(owner_.offer_);
    await(step_, [this](bool has_come) {
      if (!has_come || step_.kind != FabricStep::Kind::offer) return finish(false);
      try_add() ? send_probe(0) : announce(false);
    });
  }

  void answer() {
    await(step_, [this](bool has_come) {
      if (!has_come || step_.kind != FabricStep::Kind::offer) return finish(false);
      if (!try_add()) return announce(false);
      send(owner_.offer_);
      await(step_, [this](bool has_outcome) { finish(has_outcome && step_.kind == FabricStep::Kind::use_fabric); });
      return_probe(0);
    });
  }

  void send_probe(double waited) {
    has_sent_probe_ = has_sent_probe_ || transport_.try_send_probe(peer_);
    transport_.make_progress();
    if (transport_.has_received_probe(peer_)) {
      owner_.reached_hosts_.insert(connection_.host);
      return announce(true);
    }
    // On a path that has worked, the peer is more likely stalled than out of reach.
    const bool has_worked = owner_.reached_hosts_.contains(connection_.host);
    if (waited <= (has_worked ? setup_.settings.connect_timeout_seconds : setup_.settings.host_timeout_seconds))
      return pause(waited, [this](double total) { send_probe(total); });
    if (!has_worked) owner_.unreached_hosts_.insert(connection_.host);
    report_no_path(owner_.device_name());
    announce(false);
  }

  void return_probe(double waited) {
    if (is_finished_) return;
    transport_.make_progress();
    if (transport_.has_received_probe(peer_)) has_sent_probe_ = has_sent_probe_ || transport_.try_send_probe(peer_);
    pause(waited, [this](double total) { return_probe(total); });
  }

  bool try_add() {
    if (step_.provider != owner_.offer_.provider || step_.address_format != owner_.offer_.address_format) {
      setup_.on_fallback(FallbackReason::no_path,
                         fmt::format("{} has another provider or kind of address than {}; FI_PROVIDER and "
                                     "--rdma-device choose them",
                                     connection_.host, owner_.device_name()));
      return false;
    }
    try {
      transport_.add(peer_, connection_.host, step_.info);
    } catch (const Error& error) {
      setup_.on_fallback(FallbackReason::shortage, error.what());
      return false;
    }
    return is_added_ = true;
  }

  void announce(bool on_fabric) {
    send_last(FabricStep{on_fabric ? FabricStep::Kind::use_fabric : FabricStep::Kind::use_tcp});
    finish(on_fabric);
  }

  void finish(bool on_fabric) {
    is_finished_ = true;
    if (is_added_) transport_.conclude(peer_, on_fabric);
    publish(!on_fabric);
  }

  FabricNegotiator& owner_;
  FabricTransport& transport_;
  ProcessId peer_ = connection_.peer;
  /// The latest step that the other end has sent.
  FabricStep step_;
  bool is_added_ = false;
  bool has_sent_probe_ = false;
  bool is_finished_ = false;
};

void FabricNegotiator::negotiate(Role role, PeerConnection connection) {
  std::make_shared<Pair>(*this, std::move(connection))->start(role);
}

}  // namespace

std::unique_ptr<Negotiator> open_fabric(const Negotiator::Setup& setup) {
  const SignalGuard guard;
  return std::make_unique<FabricNegotiator>(setup);
}

}  // namespace rondo::comm
