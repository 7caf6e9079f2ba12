#pragma once

#include <rdma/fi_endpoint.h>

#include <array>
#include <functional>
#include <list>
#include <mutex>
#include <random>
#include <vector>

#include "comm/fabric/domains.hpp"
#include "comm/rdma/rdma_device.hpp"

namespace rondo::comm {

/// The same bytes for all ranks of a job, and others for any other job.
using JobKey = std::array<std::uint8_t, 16>;

/// What one rank holds of a libfabric domain, however many peers it has: one reliable endpoint without connections, and
/// its queue, addresses and buffers. The provider promises no order, and may do nothing unless it is polled.
///
/// A caller holds `mutex`. Only the end of a registration takes it by itself.
class FabricDevice final : public RdmaDevice {
 public:
  /// A posted operation. It must stay where it is until `poll` has passed it on.
  struct Request {
    enum class Kind : std::uint8_t { receive, send, control, transfer };

    /// The provider may keep its own state here, and it identifies the request by this address.
    fi_context2 context{};
    Kind kind = Kind::receive;
    ProcessId peer{};
  };

  struct Completion {
    /// It is null for the failure of a send that was too short to need a request.
    const Request* request = nullptr;
    /// They are borrowed until the handler returns.
    ConstBytes received = {};
    /// It is empty if the operation succeeded.
    std::string error = {};
  };

  using Address = std::array<std::byte, 128>;

  /// Throws an `Error` that says why the rank cannot use libfabric.
  FabricDevice(const Settings& settings, const DeviceUsers& users, const JobKey& job_key);
  ~FabricDevice() override { shut_down(); }

  std::recursive_mutex& mutex() const { return mutex_; }
  const fi_info& info() const { return *info_; }
  const Address& address() const { return address_; }
  std::size_t longest_send() const { return std::min(buffer_bytes, info_->ep_attr->max_msg_size); }
  std::size_t longest_transfer() const { return std::min(longest_registration(), info_->ep_attr->max_msg_size); }

  /// Throws an `Error` if the provider refuses.
  fi_addr_t add_peer(const Address& address);
  void remove_peer(fi_addr_t address);

  /// Sends the parts as one message, and tells how many completions will follow, or nothing if there is no room. A
  /// `control` message has one, which comes only once the peer's endpoint has it.
  std::optional<int> try_send(fi_addr_t to, ProcessId peer, Request::Kind kind, std::array<ConstBytes, 3> parts);
  /// Posts a read or a write, unless there is no room. A write completes only once the peer can see its bytes.
  bool try_transfer(fi_addr_t peer, bool is_read, Bytes local, const MemoryKeys& keys, const RemoteMemory& remote,
                    Request& request);

  /// Lets the provider work and passes on a few completions. Tells whether there were any.
  bool poll(const std::function<void(const Completion&)>& handle);

  /// Ends every operation and registration. Afterwards only `poll` may be called, and it finds nothing.
  void shut_down() noexcept;

 private:
  struct Close {
    void operator()(auto* object) const { fi_close(&object->fid); }
  };
  template <class T>
  using Object = std::unique_ptr<T, Close>;

  FabricDevice(const FabricDomain& domain, const Settings& settings, const DeviceUsers& users, const JobKey& job_key);

  Registration register_with_device(ConstBytes bytes, Rights rights) const override;
  template <class T>
  void open(Object<T>& object, std::string_view what, const auto& call);
  void require(ssize_t result, std::string_view what) const;
  /// Tells whether the provider took an operation, and throws unless it merely had no room.
  bool is_posted(ssize_t result, std::string_view what) const;
  void post_receives();
  void pass_on(void* context, std::size_t bytes, std::string error,
               const std::function<void(const Completion&)>& handle);
  bool has_mode(int mode) const { return (info_->domain_attr->mr_mode & mode) != 0; }

  mutable std::recursive_mutex mutex_;
  FabricLibrary library_;
  std::shared_ptr<fi_info> info_;
  Object<fid_fabric> fabric_;
  Object<fid_eq> events_;
  Object<fid_domain> domain_;
  Object<fid_av> addresses_;
  Object<fid_cq> completions_;
  Object<fid_ep> endpoint_;
  Address address_{};

  /// Each belongs to a `Registration`. They are here so that `shut_down` can end them.
  mutable std::list<Object<fid_mr>> regions_;
  mutable std::random_device random_;
  Registration buffer_registration_;
  /// Each buffer has the request of the same number.
  std::vector<Request> requests_ = std::vector<Request>(receive_buffers + send_buffers);
  std::vector<int> unposted_receives_;
  std::vector<int> free_sends_;
};

}  // namespace rondo::comm
