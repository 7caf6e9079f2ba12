#include "comm/net/negotiator.hpp"

#include <fmt/format.h>

#include <atomic>

#include "comm/net/line.hpp"

namespace rondo::comm {
namespace {

/// Long enough for a first packet that is lost while a switch learns the way, with the default time-outs.
constexpr double unproven_probe_seconds = 3;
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

class Negotiator::Talk final : public Line {
 public:
  Talk(Negotiator& owner, Descriptor connection, Done done) : Line(owner.loop_), owner_(owner), done_(std::move(done)) {
    socket.assign(asio::ip::tcp::v6(), connection.release());
    notice_darkness();
  }

  void lead(Way& way, std::string host) {
    way_ = &way;
    host_ = std::move(host);
    propose();
  }

  void follow() {
    await_move([this] {
      if (move_.kind != Move::Kind::propose) return finish(move_.kind == Move::Kind::use_verbs);
      word_ = probed_value;
      if (!try_to_equip(IBV_ACCESS_REMOTE_READ)) return settle(Move::Kind::use_tcp);
      const auto pairs = gid_pairs(move_.card.gids(), queue_pair_->card().gids());
      const Move::Kind answer = move_.gid_pair >= pairs.size() ? Move::Kind::no_more_gid_pairs
                                : try_connect(pairs[move_.gid_pair].second, pairs[move_.gid_pair].first)
                                    ? Move::Kind::accept
                                    : Move::Kind::bad_gid_pair;
      say(Move{answer, move_.gid_pair, queue_pair_->card(), {&word_, region_}});
      follow();
    });
  }

 private:
  void propose() {
    word_ = 0;
    if (!try_to_equip(IBV_ACCESS_LOCAL_WRITE)) return settle(Move::Kind::use_tcp);
    say(Move{Move::Kind::propose, way_->gid_pair, queue_pair_->card()});
    await_move([this] {
      if (move_.kind == Move::Kind::use_tcp) return finish(false);
      if (move_.kind == Move::Kind::no_more_gid_pairs) {
        owner_.explain_(Obstacle::no_path,
                        fmt::format("no packet gets from {} to {} and back", owner_.device_->port().name(), host_));
        return settle(Move::Kind::use_tcp);
      }
      const auto [own, other] = gid_pairs(queue_pair_->card().gids(), move_.card.gids()).at(move_.gid_pair);
      if (move_.kind != Move::Kind::accept || !try_connect(own, other)) return try_next_gid_pair();
      queue_pair_->read(move_.probe, std::as_writable_bytes(std::span(&word_, 1)), region_->lkey, QueuePair::probe_id,
                        false);
      watch_probe(0);
    });
  }

  /// The completion queue belongs to the other thread, which may be computing, so the word itself is watched.
  void watch_probe(double waited) {
    if (std::atomic_ref(word_) == probed_value) {
      way_->proven = true;
      return settle(Move::Kind::use_verbs);
    }
    if (waited > (way_->proven ? owner_.settings_.connect_timeout_seconds : unproven_probe_seconds))
      return try_next_gid_pair();
    const double pause = std::clamp(waited / 4, 20e-6, 0.02);
    pause_.start(pause, [this, keep = shared_from_this(), waited, pause] { watch_probe(waited + pause); });
  }

  void try_next_gid_pair() {
    if (way_->gid_pair == move_.gid_pair) *way_ = {.gid_pair = static_cast<std::uint8_t>(move_.gid_pair + 1)};
    propose();
  }

  bool try_to_equip(int access) {
    queue_pair_.reset();
    try {
      queue_pair_.emplace(owner_.device_);
      if (!region_) region_ = owner_.device_->try_register(std::as_bytes(std::span(&word_, 1)), access);
      if (!region_) throw Error("no more memory may be locked (ulimit -l, --locked-memory)");
    } catch (const Error& error) {
      owner_.explain_(Obstacle::shortage, error.what());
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
      if (error == asio::error::timed_out) throw Error("a link went dark while this rank was connecting to another");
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

  Negotiator& owner_;
  Done done_;
  Way* way_ = nullptr;
  std::string host_;
  Timer pause_{owner_.loop_};
  /// The other end's latest.
  Move move_;
  std::uint64_t word_ = 0;
  Device::Region region_;
  std::optional<QueuePair> queue_pair_;
};

Negotiator::Negotiator(asio::io_context& loop, std::shared_ptr<const Device> device, const Settings& settings,
                       Explain explain)
    : loop_(loop), device_(std::move(device)), settings_(settings), explain_(std::move(explain)) {}

void Negotiator::lead(Descriptor socket, std::uint32_t site, std::string host, Done done) {
  std::make_shared<Talk>(*this, std::move(socket), std::move(done))->lead(ways_[site], std::move(host));
}

void Negotiator::follow(Descriptor socket, Done done) {
  std::make_shared<Talk>(*this, std::move(socket), std::move(done))->follow();
}

}  // namespace rondo::comm
