#include "core/expr/builtins.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <sstream>

#include "core/base/text.hpp"

namespace lanescope {
namespace {

const std::map<std::string, Builtin, std::less<>>& table() {
  static const auto kBuiltins = [] {
    std::map<std::string, Builtin, std::less<>> all;
    for (const auto& group : {algebra_builtins(), constructor_builtins(), atom_builtins(), triton_builtins(),
                              partition_builtins(), tensor_core_builtins()}) {
      for (const Builtin& builtin : group) {
        std::istringstream names{std::string(builtin.names)};
        for (std::string name; names >> name;) all.emplace(name, builtin);
      }
    }
    return all;
  }();
  return kBuiltins;
}

std::string usage(std::string_view name) {
  const auto found = table().find(name);
  return found == table().end() || found->second.signature.empty()
             ? ""
             : fmt::format(": write {}", found->second.signature);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

const Value* Call::find(std::size_t position, std::string_view keywords) const {
  const std::string spaced = fmt::format(" {} ", keywords);
  for (const Value& argument : arguments) {
    if (!argument.key.empty() && spaced.contains(" " + argument.key + " ")) return &argument;
  }
  return position < arguments.size() && arguments[position].key.empty() ? &arguments[position] : nullptr;
}

const Value& Call::at(std::size_t position, std::string_view keywords) const {
  if (const Value* argument = find(position, keywords)) return *argument;
  if (keywords.empty()) fail("{} needs more arguments{}", name, usage(name));
  fail("{} is missing its '{}'{}", name, keywords.substr(0, keywords.find(' ')), usage(name));
}

std::vector<std::int64_t> Call::integers_from(std::size_t position) const {
  std::vector<std::int64_t> numbers;
  for (; position < arguments.size(); ++position) {
    for (const std::int64_t number : to_integers(arguments[position])) numbers.push_back(number);
  }
  return numbers;
}

std::optional<Value> call_builtin(const Call& call) {
  const auto found = table().find(call.name);
  if (found == table().end()) return named_atom(call);
  const Builtin& builtin = found->second;
  if (call.arguments.size() > builtin.max_arguments) {
    fail_at(call.arguments[builtin.max_arguments].span, "{} has too many arguments{}", call.name,
            usage(call.name));
  }
  // A keyword that the signature does not have would otherwise be ignored.
  std::string parameters = to_lower(builtin.signature);
  std::erase(parameters, '_');
  for (const Value& argument : call.arguments) {
    if (argument.key.empty() || builtin.max_arguments == kAnyCount) continue;
    if (parameters.find(argument.key, parameters.find('(')) != std::string::npos) continue;
    fail_at(argument.span, "{} has no argument named '{}'{}", call.name, argument.key, usage(call.name));
  }
  return builtin.run(call);
}

bool is_builtin(std::string_view name) { return table().contains(name); }

std::optional<std::string> similar_builtin(std::string_view name) {
  if (name.size() < 4 || name.size() > 64) return {};
  std::optional<std::string> best;
  std::size_t best_distance = 3;
  for (const auto& entry : table()) {
    const std::size_t distance = edit_distance(to_lower(name), to_lower(entry.first));
    if (distance >= best_distance) continue;
    best = entry.first;
    best_distance = distance;
  }
  return best;
}

std::vector<std::string> builtin_signatures() {
  std::vector<std::string> signatures;
  for (const auto& [name, builtin] : table()) {
    if (builtin.signature.starts_with(name + "(")) signatures.emplace_back(builtin.signature);
  }
  return signatures;
}

}  // namespace lanescope
