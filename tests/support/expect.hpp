#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "core/base/error.hpp"

namespace lanescope::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The message of the Error that `action` throws.
template <class Action>
std::string capture_error_message(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

/// Checks a RapidCheck property from a fixed seed. $LANESCOPE_SEED tries another.
/// It fails if more than `max_discard_ratio` cases are discarded for each that is checked.
template <class Property>
void for_all(int cases, Property property, int max_discard_ratio = 2) {
  const char* seed = std::getenv("LANESCOPE_SEED");
  rc::detail::TestParams parameters;
  parameters.seed = seed ? std::stoull(seed) : 1;
  parameters.maxSuccess = cases;
  parameters.maxDiscardRatio = max_discard_ratio;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

/// Inside a property: an integer in [lowest, highest].
inline std::int64_t draw(std::int64_t minimum, std::int64_t maximum) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::int64_t>(minimum, maximum + 1));
}

/// Inside a property: one of the choices.
template <class T>
T draw(std::initializer_list<T> choices) {
  return choices.begin()[draw(0, std::ssize(choices) - 1)];
}

}  // namespace lanescope::testing
