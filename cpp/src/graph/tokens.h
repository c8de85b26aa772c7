#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sceneparse/graph/require.h"
#include "sceneparse/graph/uai.h"

namespace sceneparse {

/// Splits a stream of text at white space, in constant memory. A "#" starts a comment that runs to the end of
/// the line.
class Tokens {
 public:
  explicit Tokens(const ByteSource& source);

  /// The next token, valid until the next call; empty at the end.
  std::string_view next();

  /// The next token as a whole number from `low` to `high`. The parts of `what` name it in errors.
  template <class... Parts>
  std::size_t integer(std::size_t low, std::size_t high, Parts... what) {
    return integer_in(next(), low, high, what...);
  }

  template <class... Parts>
  std::size_t integer_in(std::string_view token, std::size_t low, std::size_t high, Parts... what) const {
    const std::size_t value = parse_integer(token);
    if (value >= low && value <= high) [[likely]]
      return value;
    if (low == high) fail(token, what..., ", which must be ", low);
    fail(token, what..., ", a whole number from ", low, " to ", high);
  }

  /// Rejects `token` where the parts of `expected` should be.
  template <class... Parts>
  [[noreturn]] void fail(std::string_view token, Parts... expected) const {
    reject("line ", line_, ": expected ", expected..., ", but ", describe(token).c_str());
  }

 private:
  /// The largest size_t for anything but a whole number.
  static std::size_t parse_integer(std::string_view token);
  static std::string describe(std::string_view token);
  bool refill();

  const ByteSource& source_;
  std::vector<char> buffer_;
  std::size_t position_ = 0;
  std::size_t end_ = 0;
  std::size_t line_ = 1;
};

}  // namespace sceneparse
