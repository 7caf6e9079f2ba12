#include "comm/hangs/witness.hpp"

#include "comm/engine.hpp"

namespace rondo::comm {

bool Witness::attend(const std::function<Blockage()>& describe) {
  if (observer_ == nullptr) return false;
  const std::optional<Audit> audit = observer_->take_audit();
  if (testified_ && !audit) return false;
  // The poll must follow the audit, and a frame that is still being written may hide others behind it.
  if (engine_.progress(Polling::thorough)) return true;
  if (!engine_.router().shm().is_empty()) return false;

  Testimony testimony{engine_.self(), spell_, describe()};
  engine_.add_background_releases(testimony.blockage);
  if (audit) {
    testimony.audit = audit->number;
    for (const ProcessId suspect : audit->suspects) testimony.balance += engine_.messenger().balance_with(suspect);
  }
  testified_ = true;
  observer_->blocked(testimony);
  return false;
}

void Witness::retract() {
  testified_ = false;
  ++spell_;
  observer_->resumed();
}

}  // namespace rondo::comm
