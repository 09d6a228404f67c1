#pragma once

#include "core/io/tensor.hpp"
#include "core/report/parameter_schema.hpp"

// How `ParameterSchema::add` converts a member to JSON and to command-line text, and from JSON.

namespace lanescope {
namespace parameter_codec {

template <class T>
concept Text = std::same_as<T, std::string>;
template <class T>
concept Nullable = requires(T value) { value.reset(); };
template <class T>
concept List = std::ranges::range<T> && !Text<T>;
template <class T>
using Pointee = std::remove_cvref_t<decltype(*std::declval<T>())>;

template <class T>
constexpr ParameterType get_type() {
  using enum ParameterType;
  if constexpr (Nullable<T>) {
    return get_type<Pointee<T>>();
  } else if constexpr (List<T>) {
    return get_type<typename T::value_type>() == text ? text_list : integer_list;
  } else {
    return std::same_as<T, bool>               ? flag
           : std::integral<T>                  ? integer
           : std::floating_point<T>            ? real
           : Text<T> || std::same_as<T, DType> ? text
                                               : structure;
  }
}

template <class T>
Json encode(const T& value) {
  if constexpr (Nullable<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (List<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else if constexpr (std::same_as<T, DType>) {
    return get_name(value);
  } else if constexpr (std::floating_point<T>) {
    return json_number(value);
  } else if constexpr (std::integral<T> || Text<T>) {
    return value;
  } else {
    T copy = value;
    return describe_parameters(copy).write_values();
  }
}

template <class T>
void decode(const Json& json, const std::string& name, T& value) {
  const auto require = [&](bool condition, std::string_view expected) {
    ParameterSchema::require(condition, name, expected);
  };
  if constexpr (Nullable<T>) {
    if (json.is_null()) return value.reset();
    Pointee<T> inner{};
    decode(json, name, inner);
    if constexpr (requires { value.use_count(); }) {
      value = std::make_shared<Pointee<T>>(std::move(inner));
    } else {
      value = std::move(inner);
    }
  } else if constexpr (List<T>) {
    require(json.is_array(), "a list");
    if constexpr (requires { value.resize(0); }) value.resize(json.size());
    require(json.size() == value.size(), fmt::format("a list of {}", value.size()));
    for (std::size_t i = 0; i < value.size(); ++i) decode(json[i], name, value[i]);
  } else if constexpr (Text<T>) {
    require(json.is_string(), "text");
    value = json;
  } else if constexpr (std::same_as<T, DType>) {
    require(json.is_string(), "a type's name");
    value = parse_dtype(json.get<std::string>());
  } else if constexpr (std::same_as<T, bool>) {
    require(json.is_boolean(), "true or false");
    value = json;
  } else if constexpr (std::integral<T>) {
    require(json.is_number_unsigned()
                ? std::in_range<T>(json.get<std::uint64_t>())
                : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>()),
            fmt::format("a whole number of {} bits", 8 * sizeof(T)));
    value = json;
  } else if constexpr (std::floating_point<T>) {
    require(json.is_number() || json == "inf" || json == "-inf" || json == "nan", "a number");
    value = static_cast<T>(json.is_number() ? json.get<double>() : std::stod(json.get<std::string>()));
  } else {
    describe_parameters(value).read_values(json, name + ".");
  }
}

template <class T>
std::vector<std::string> format_arguments(const T& value) {
  if constexpr (Nullable<T>) {
    return value ? format_arguments(*value) : std::vector<std::string>();
  } else if constexpr (List<T>) {
    std::vector<std::string> items;
    for (const auto& item : value) std::ranges::move(format_arguments(item), std::back_inserter(items));
    if (get_type<T>() == ParameterType::text_list || items.empty()) return items;
    return {fmt::format("{}", fmt::join(items, ","))};
  } else if constexpr (std::is_arithmetic_v<T> || Text<T>) {
    return {fmt::format("{}", value)};
  } else {
    return {};
  }
}

}  // namespace parameter_codec

template <class T>
void ParameterSchema::add(T& value, ParameterInfo info) {
  parameters_.push_back(
      {std::move(info), parameter_codec::get_type<T>(), [&value] { return parameter_codec::encode(value); },
       [&value](const Json& json, const std::string& name) { parameter_codec::decode(json, name, value); },
       [&value] { return parameter_codec::format_arguments(value); }});
}

}  // namespace lanescope
