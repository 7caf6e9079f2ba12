#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace rondo::comm {

/// Recycles small blocks, so that small messages and collectives stop allocating once a program is under way.
/// It must outlive its blocks, each of which remembers the list to which it returns.
class Pool {
  static constexpr std::size_t small_classes = 13;

 public:
  struct Deleter {
    void operator()(void* memory) const { release(memory); }
  };
  using Bytes = std::unique_ptr<std::byte[], Deleter>;

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    for (Prefix* block : free_) {
      while (block != nullptr) ::operator delete(std::exchange(block, block->next));
    }
  }

  void* allocate(std::size_t bytes, std::size_t classes = small_classes) {
    const std::size_t size_class = std::bit_width(sizeof(Prefix) + bytes - 1);
    if (size_class >= classes) return new (::operator new(sizeof(Prefix) + bytes)) Prefix{} + 1;
    Prefix*& list = free_[size_class];
    if (list == nullptr) return new (::operator new(std::size_t{1} << size_class)) Prefix{&list} + 1;
    return std::exchange(list, list->next) + 1;
  }

  Bytes bytes(std::size_t count) { return Bytes(static_cast<std::byte*>(allocate(count))); }

  /// This recycles blocks of up to 8 MiB too. Their pages would take longer to fault in again than to fill.
  Bytes scratch(std::size_t count) { return Bytes(static_cast<std::byte*>(allocate(count, free_.size()))); }

  static void release(void* memory) {
    Prefix* block = static_cast<Prefix*>(memory) - 1;
    if (block->list == nullptr) return ::operator delete(block);
    block->next = std::exchange(*block->list, block);
  }

 private:
  struct alignas(std::max_align_t) Prefix {
    Prefix** list = nullptr;
    Prefix* next = nullptr;
  };

  /// List k holds blocks of 2^k bytes.
  std::array<Prefix*, 24> free_{};
};

/// Lets a class be made with `new (pool)` and deleted as usual.
struct Pooled {
  static void* operator new(std::size_t bytes, Pool& pool) { return pool.allocate(bytes); }
  static void operator delete(void* memory, Pool& /*pool*/) { Pool::release(memory); }
  static void operator delete(void* memory) { Pool::release(memory); }
};

}  // namespace rondo::comm
