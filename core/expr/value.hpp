#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "core/arch/element_type.hpp"
#include "core/base/error.hpp"
#include "core/layout/tiled_atoms.hpp"
#include "core/layout/triton.hpp"

// What an expression can evaluate to.

namespace lanescope {

struct Value;

/// A name with no value of its own: a type, a tag such as LayoutRight, or a mistake.
struct Word {
  std::string text;
};

struct Tuple {
  enum class Kind : std::uint8_t { plain, tiler, list };
  std::vector<Value> items;
  Kind kind = Kind::plain;
};

/// A stride of a coordinate tensor, such as `2@1`. The path lists the outermost index first.
struct Basis {
  std::int64_t scale = 1;
  std::vector<std::int64_t> path;
};

struct Pointer {
  std::optional<ElementType> type;
  /// Acts on the byte address.
  std::optional<Swizzle> swizzle;
  std::optional<std::uint64_t> address;
  /// The bytes that the address is known to be a multiple of; 0 if the text does not say.
  std::int64_t alignment = 0;
};

/// The operation that made a layout, for drawing it beside its operands.
struct Derivation {
  struct Input {
    std::string label;
    ComposedLayout layout;
    /// Maps an index of the result to the index of this operand that it came from.
    std::optional<ComposedLayout> source_layout;
  };
  std::string operation;
  std::vector<Input> inputs;
};

/// What the swizzle acted on in the text. The layout itself always counts elements.
enum class SwizzleUnit : std::uint8_t { elements, bytes, address };

struct LayoutValue {
  ComposedLayout layout;
  std::optional<ElementType> type;
  SwizzleUnit unit = SwizzleUnit::elements;
  std::shared_ptr<const Derivation> derivation;
  /// Whether it has a pointer, so that a slice keeps its offset and an element is data.
  bool is_tensor = false;
  /// As in Pointer.
  std::optional<std::uint64_t> address;
  std::int64_t alignment = 0;
};

/// An index expression or function, which needs a shape before it is a layout.
struct IndexFunction {
  std::vector<std::string> variables;
  /// Whether `variables` are parameters, and so in the order of the dimensions.
  bool has_order = false;
  /// The shape that the text states, if any.
  std::string shape;
  /// Takes a value for each variable.
  std::function<std::int64_t(std::span<const std::int64_t>)> evaluate;
};

/// A layout whose results are coordinates: one layout over the same shape for each of their entries.
struct CoordinateLayout {
  struct Component {
    std::vector<std::int64_t> path;
    ComposedLayout layout;
  };
  std::vector<Component> components;
  std::string text;
};

/// A Triton layout attribute, which needs a shape before it is a layout.
struct Attribute {
  std::string kind;
  std::vector<Value> arguments;
  /// The shape that it was chosen for, if any.
  Dimensions default_shape;
};

/// A thread-value layout that knows its tile.
struct Fragment {
  ThreadValue map;
  std::optional<ElementType> type;
  /// Set for Triton's register layouts.
  std::optional<LinearLayout> bases;
  /// Set for an operand of an MMA, whose values are registers too.
  bool is_operand = false;
};

struct Value {
  using Data =
      std::variant<std::int64_t, Word, Tuple, Basis, Swizzle, Pointer, LayoutValue, CoordinateLayout,
                   Attribute, std::shared_ptr<const Fragment>, TiledMma, TiledCopy, CopyAtom, IndexFunction>;
  Data data;
  Span span;
  /// The keyword that it was passed by, in lower case and without underscores.
  std::string key;
  /// An integer or tuple that answers a question such as size(A), and is not meant as a shape.
  bool is_answer = false;
  /// For a tiled MMA or copy, the thread of `get_slice`.
  std::optional<std::int64_t> thread;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&data);
  }
};

/// Such as "a swizzle".
std::string describe(const Value& value);
/// Fails at the value's span, saying what was expected.
[[noreturn]] void throw_type_error(const Value& value, std::string_view expected);

template <class T>
const T& require(const Value& value, std::string_view expected) {
  if (!value.as<T>()) throw_type_error(value, expected);
  return *value.as<T>();
}

/// Fails if the value has too many parts, as one built by doubling soon does.
Value make_tuple(std::vector<Value> items, Tuple::Kind kind = Tuple::Kind::plain);
Value to_value(const IntTuple& tuple);
Value to_value(ComposedLayout layout);
Value to_value(Fragment fragment);

/// Whether it is made of integers and `_` alone.
bool is_int_tuple(const Value& value);

std::int64_t to_integer(const Value& value);
IntTuple to_int_tuple(const Value& value);
std::vector<std::int64_t> to_integers(const Value& value);
/// A shape is column-major, a swizzle acts on its own range, and a tuple of layouts is their concatenation.
LayoutValue to_layout(const Value& value);
Layout to_plain_layout(const Value& value);
Tiler to_tiler(const Value& value);
ElementType to_element_type(const Value& value);

}  // namespace lanescope
