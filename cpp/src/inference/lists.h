#pragma once

#include <span>
#include <vector>

namespace sceneparse {

/// A list of lists of ints, in two flat arrays.
struct Lists {
  std::vector<int> starts{0};
  std::vector<int> items;

  [[nodiscard]] int size() const { return static_cast<int>(starts.size()) - 1; }
  [[nodiscard]] int count(int list) const { return starts[list + 1] - starts[list]; }
  std::span<const int> operator[](int list) const {
    return std::span(items).subspan(starts[list], count(list));
  }

  /// The items pushed since the last `close`.
  std::span<int> open() { return std::span(items).subspan(starts.back()); }
  void close() { starts.push_back(static_cast<int>(items.size())); }
  void add(std::span<const int> list) {
    items.insert(items.end(), list.begin(), list.end());
    close();
  }
};

}  // namespace sceneparse
