#include "harness.h"

#include <cmath>
#include <iomanip>
#include <iostream>
#include <utility>
#include <vector>

#include "sceneparse/graph/require.h"

namespace sceneparse::testing {
namespace {

auto& all_tests() {
  static std::vector<std::pair<std::string_view, void (*)()>> tests;
  return tests;
}

template <class... Parts>
[[noreturn]] void fail(Where where, Parts... parts) {
  reject(std::setprecision(15), where.file_name(), ":", where.line(), ": ", parts...);
}

}  // namespace

bool add_test(const char* name, void (*body)()) noexcept {
  all_tests().emplace_back(name, body);
  return true;
}

void check(bool passed, const char* text, Where where) {
  if (!passed) fail(where, text, " is false");
}

void check_near(double actual, double expected, double tolerance, Where where) {
  if (actual == expected || std::abs(actual - expected) <= tolerance) return;
  fail(where, "got ", actual, ", expected ", expected, " within ", tolerance);
}

void check_throws(const std::function<void()>& body, std::string_view fragment, Where where) {
  try {
    body();
  } catch (const std::exception& error) {
    if (std::string_view(error.what()).find(fragment) != std::string_view::npos) return;
    fail(where, "the error '", error.what(), "' lacks '", fragment, "'");
  }
  fail(where, "nothing was thrown");
}

}  // namespace sceneparse::testing

int main(int argc, char** argv) {
  int passed = 0;
  int failed = 0;
  for (const auto& [name, body] : sceneparse::testing::all_tests()) {
    if (argc > 1 && name.find(argv[1]) == std::string_view::npos) continue;
    try {
      body();
      ++passed;
    } catch (const std::exception& error) {
      ++failed;
      std::cout << "FAILED " << name << "\n  " << error.what() << '\n';
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 && passed > 0 ? 0 : 1;
}
