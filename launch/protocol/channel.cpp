#include "launch/protocol/channel.hpp"

#include <array>

namespace rondo::launch {

ByteStream::ByteStream(asio::io_context& loop, Descriptor descriptor, Reader reader)
    : descriptor_(loop, descriptor.release()), reader_(std::move(reader)) {
  descriptor_.non_blocking(true);
  if (reader_) await_bytes();
}

void ByteStream::set_paused(bool paused) {
  paused_ = paused;
  await_bytes();
}

void ByteStream::drain() {
  while (read_some()) {
  }
}

void ByteStream::await_bytes() {
  if (paused_ || !descriptor_.is_open() || std::exchange(awaiting_bytes_, true)) return;
  descriptor_.async_wait(asio::posix::descriptor_base::wait_read, [this](boost::system::error_code) {
    awaiting_bytes_ = false;
    if (paused_) return;
    await_bytes();  // This comes first, in case the reader throws.
    read_some();
  });
}

/// Returns whether there may be more to read.
bool ByteStream::read_some() {
  if (!descriptor_.is_open()) return false;
  std::array<char, 64 << 10> bytes;
  boost::system::error_code error;
  const std::size_t count = descriptor_.read_some(asio::buffer(bytes), error);
  if (error == asio::error::would_block) return false;
  if (error) close();
  reader_({bytes.data(), count});
  return !error;
}

void ByteStream::write(std::shared_ptr<const std::string> bytes, std::function<void()> written) {
  unwritten_.push_back(std::move(bytes));
  written_ = std::move(written);
  if (unwritten_.size() == 1) flush();
}

void ByteStream::flush() {
  boost::system::error_code error;
  while (!unwritten_.empty() && !error) {
    offset_ += descriptor_.write_some(asio::buffer(*unwritten_.front()) + offset_, error);
    if (offset_ < unwritten_.front()->size()) continue;
    unwritten_.pop_front();
    offset_ = 0;
  }
  if (error == asio::error::would_block) {
    descriptor_.async_wait(asio::posix::descriptor_base::wait_write, [this](boost::system::error_code) { flush(); });
  } else if (error) {
    unwritten_.clear();
    offset_ = 0;
  } else if (written_) {
    std::exchange(written_, nullptr)();
  }
}

}  // namespace rondo::launch
