#include "comm/connect/verbs_negotiator.hpp"

#include <fmt/format.h>

#include <atomic>

#include "comm/connect/pending_connection.hpp"

namespace rondo::comm {
namespace {

constexpr std::uint64_t probed_value = 0x0123'4567'89ab'cdef;

struct Move {
  enum class Kind : std::uint32_t { propose, accept, bad_gid_pair, no_more_gid_pairs, use_tcp, use_verbs };

  Kind kind = Kind::use_tcp;
  std::uint32_t gid_pair = 0;
  QueuePair::Card card = {};
  /// Where the caller may read `probed_value`.
  QueuePair::Window probe = {};
};

}  // namespace

class VerbsNegotiator::Talk final : public PendingConnection {
 public:
  Talk(VerbsNegotiator& owner, Descriptor connection, Done done)
      : PendingConnection(owner.loop_), owner_(owner), done_(std::move(done)) {
    socket.assign(asio::ip::tcp::v6(), connection.release());
    notice_darkness_after(owner.settings_.host_timeout_seconds);
  }

  void lead(std::string host) {
    host_ = std::move(host);
    propose();
  }

  void follow(std::string host) {
    host_ = std::move(host);
    answer();
  }

 private:
  void answer() {
    await_move([this] {
      if (move_.kind != Move::Kind::propose) return finish(move_.kind == Move::Kind::use_verbs);
      word_ = probed_value;
      if (!try_to_equip(IBV_ACCESS_REMOTE_READ)) return settle(Move::Kind::use_tcp);
      const auto pairs = gid_pairs(move_.card.gids(), queue_pair_->card().gids());
      const Move::Kind kind = move_.gid_pair >= pairs.size() ? Move::Kind::no_more_gid_pairs
                              : try_connect(pairs[move_.gid_pair].second, pairs[move_.gid_pair].first)
                                  ? Move::Kind::accept
                                  : Move::Kind::bad_gid_pair;
      say(Move{kind, move_.gid_pair, queue_pair_->card(), {&word_, region_}});
      answer();
    });
  }

  void propose() {
    word_ = 0;
    if (owner_.is_hopeless()) return give_up();
    if (!try_to_equip(IBV_ACCESS_LOCAL_WRITE)) return settle(Move::Kind::use_tcp);
    say(Move{Move::Kind::propose, gid_pair_, queue_pair_->card()});
    await_move([this] {
      if (move_.kind == Move::Kind::use_tcp) return finish(false);
      if (move_.kind == Move::Kind::no_more_gid_pairs) return give_up();
      const auto [own, other] = gid_pairs(queue_pair_->card().gids(), move_.card.gids()).at(move_.gid_pair);
      way_ = {own.index, other.bytes};
      if (move_.kind != Move::Kind::accept || owner_.disproven_.contains(way_) || !try_connect(own, other)) {
        return try_next_gid_pair();
      }
      queue_pair_->read(move_.probe, std::as_writable_bytes(std::span(&word_, 1)), region_->lkey, QueuePair::probe_id,
                        false);
      watch_probe(0);
    });
  }

  /// The completion queue belongs to the other thread, which may be computing, so the word itself is watched.
  void watch_probe(double waited) {
    if (std::atomic_ref(word_) == probed_value) {
      owner_.proven_.insert(way_);
      return settle(Move::Kind::use_verbs);
    }
    // A new way has time for a first packet that is lost while a switch learns of it.
    const Settings& settings = owner_.settings_;
    const bool is_proven = owner_.proven_.contains(way_);
    if (waited > (is_proven ? settings.connect_timeout_seconds
                            : 3 * QueuePair::seconds_per_try(settings.host_timeout_seconds))) {
      if (!is_proven) owner_.disproven_.insert(way_);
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
    owner_.explain_(FallbackReason::no_path,
                    fmt::format("no packet gets from {} to {} and back", owner_.device_->port().name(), host_));
    settle(Move::Kind::use_tcp);
  }

  bool try_to_equip(int access) {
    queue_pair_.reset();
    try {
      queue_pair_.emplace(owner_.device_);
      if (!region_) region_ = owner_.device_->try_register(std::as_bytes(std::span(&word_, 1)), access);
      if (!region_) throw Error("no more memory may be locked (ulimit -l, --locked-memory)");
    } catch (const Error& error) {
      owner_.explain_(FallbackReason::shortage, error.what());
      return false;
    }
    return true;
  }

  bool try_connect(const Gid& own, const Gid& other) {
    return queue_pair_->try_connect(move_.card, own, other, owner_.settings_.host_timeout_seconds);
  }

  /// A socket whose other end has gone is kept: it is for that rank's agent to say why.
  void await_move(std::function<void()> then) {
    expect(move_, [this, then = std::move(then)](ErrorCode error) {
      if (error == asio::error::timed_out) throw Error("the link to " + host_ + " went dark during a handshake");
      error ? finish(false) : then();
    });
  }

  void settle(Move::Kind outcome) {
    say(Move{outcome});
    finish(outcome == Move::Kind::use_verbs);
  }

  void finish(bool on_verbs) {
    on_verbs ? done_(std::move(queue_pair_), {}) : done_(std::nullopt, release());
    queue_pair_.reset();
  }

  VerbsNegotiator& owner_;
  Done done_;
  std::uint32_t gid_pair_ = 0;
  Way way_;
  std::string host_;
  Timer pause_{owner_.loop_};
  /// The other end's latest.
  Move move_;
  std::uint64_t word_ = 0;
  Device::Region region_;
  std::optional<QueuePair> queue_pair_;
};

VerbsNegotiator::VerbsNegotiator(asio::io_context& loop, std::shared_ptr<const Device> device, const Settings& settings,
                                 Explain explain)
    : loop_(loop), device_(std::move(device)), settings_(settings), explain_(std::move(explain)) {}

void VerbsNegotiator::lead(Descriptor socket, std::string host, Done done) {
  std::make_shared<Talk>(*this, std::move(socket), std::move(done))->lead(std::move(host));
}

void VerbsNegotiator::follow(Descriptor socket, std::string host, Done done) {
  std::make_shared<Talk>(*this, std::move(socket), std::move(done))->follow(std::move(host));
}

}  // namespace rondo::comm
