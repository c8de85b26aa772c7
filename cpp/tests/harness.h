#pragma once

// A test harness that needs nothing but the compiler. `sceneparse_tests [TEXT]` runs the tests whose names
// hold TEXT. A failed check ends its test.

#include <functional>
#include <source_location>
#include <string_view>

namespace sceneparse::testing {

using Where = std::source_location;

bool add_test(const char* name, void (*body)()) noexcept;
void check(bool passed, const char* text, Where where = Where::current());
/// Equal infinities pass, and NaN fails.
void check_near(double actual, double expected, double tolerance, Where where = Where::current());
/// Passes if `body` throws an exception whose message holds `fragment`.
void check_throws(const std::function<void()>& body, std::string_view fragment,
                  Where where = Where::current());

}  // namespace sceneparse::testing

#define TEST(name)                                                                              \
  static void name();                                                                           \
  [[maybe_unused]] static const bool name##_added = sceneparse::testing::add_test(#name, name); \
  static void name()
#define CHECK(...) sceneparse::testing::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)
#define CHECK_NEAR(...) sceneparse::testing::check_near(__VA_ARGS__)
#define CHECK_THROWS(expression, fragment) \
  sceneparse::testing::check_throws([&] { (void)(expression); }, fragment)
