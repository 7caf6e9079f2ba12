#pragma once

#include <string>

#include <rondo/field.hpp>

namespace rondo::detail {

/// What has changed on a rank since a halo was filled. Among several ranks, the last of these that occurs decides.
enum class ShellChange : std::uint8_t { none, nodes, halo };

/// Keeps the HaloRecord of one field up to date with what the framework does to the field.
class HaloCheck {
 public:
  explicit HaloCheck(std::string name);
  HaloCheck(const HaloCheck&) = delete;
  HaloCheck& operator=(const HaloCheck&) = delete;

  /// Starts over with the new array of the field, which holds zeros.
  void attach(const Grid& grid, const void* data, const Layout& layout, int bytes_per_node);

  void note_cleared();
  void note_filled();
  void note_nodes_written();
  void note_summed();
  /// Follows `find_change` on every rank, with the change that decides.
  void note_change_on_some_rank(ShellChange change);
  /// Ends all checks for good.
  void trust();

  /// Compares the shell, unless the halo is trusted or known to be stale. So will the next interpolation.
  ShellChange find_change();

  const std::string& name() const { return name_; }
  bool is_trusted() const { return host_.state == HaloRecord::State::trusted; }
  /// A view carries this record. It is null if the halo is trusted.
  HaloRecord* record() const { return is_trusted() ? nullptr : record_.data(); }

 private:
  void set_state(HaloRecord::State state);

  std::string name_;
  /// Kernels change the state of their copy only.
  HaloRecord host_;
  Storage<HaloRecord> record_;
  Storage<std::uint32_t> fingerprints_;
};

/// Fails as an interpolation would, but for a change anywhere on the rank's border. The view that it returns is not
/// checked again.
FieldView<const Vec3> with_checked_halo(const FieldView<const Vec3>& field);

}  // namespace rondo::detail
