#include "graph/tokens.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "sceneparse/graph/deadline.h"

namespace sceneparse {
namespace {

constexpr std::size_t kBufferSize = 1 << 16;
// Limits that stop a small compressed file from keeping the reader busy with no numbers to show for it.
constexpr std::size_t kLongestToken = 2048;
constexpr std::size_t kLongestGap = 1 << 20;

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

}  // namespace

Tokens::Tokens(const ByteSource& source) : source_(source), buffer_(kBufferSize) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  while (end_ < kByteOrderMark.size() && refill()) {
  }
  if (std::string_view(buffer_.data(), end_).starts_with(kByteOrderMark)) position_ = kByteOrderMark.size();
}

/// Moves what is unread to the front, and reads on behind it.
bool Tokens::refill() {
  check_interrupt();
  if (position_ > 0) std::copy(buffer_.data() + position_, buffer_.data() + end_, buffer_.data());
  end_ -= std::exchange(position_, 0);
  const std::size_t count = source_(std::span(buffer_).subspan(end_));
  end_ += count;
  return count > 0;
}

std::string_view Tokens::next() {
  bool in_comment = false;
  for (std::size_t gap = 0;; ++position_, ++gap) {
    if (position_ == end_ && !refill()) return {};
    const char c = buffer_[position_];
    in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
    if (!in_comment && !is_space(c)) break;
    line_ += c == '\n' ? 1 : 0;
    require(gap < kLongestGap, "line ", line_, ": more than ", kLongestGap,
            " characters of space and comment");
  }
  while (end_ - position_ <= kLongestToken && refill()) {
  }
  const char* begin = &buffer_[position_];
  const char* end = std::find_if(begin, begin + std::min(end_ - position_, kLongestToken + 1),
                                 [](char c) { return is_space(c) || c == '#'; });
  const std::string_view token(begin, end);
  if (token.size() > kLongestToken) fail(token, "a number of at most ", kLongestToken, " characters");
  position_ += token.size();
  return token;
}

std::size_t Tokens::parse_integer(std::string_view token) {
  constexpr std::size_t kInvalid = std::numeric_limits<std::size_t>::max();
  std::size_t value = kInvalid;
  const char* end = token.data() + token.size();
  return std::from_chars(std::to_address(token.begin()), end, value).ptr == end ? value : kInvalid;
}

std::string Tokens::describe(std::string_view token) {
  constexpr std::size_t kShown = 24;
  if (token.empty()) return "the file ends";
  const std::string_view shown = token.substr(0, kShown);
  if (std::ranges::any_of(shown, [](char c) { return c < ' ' || c > '~'; })) {
    return "found bytes that are not ASCII text";
  }
  return "found \"" + std::string(shown) + (token.size() > kShown ? "...\"" : "\"");
}

}  // namespace sceneparse
