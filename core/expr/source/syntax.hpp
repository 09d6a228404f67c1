#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "core/expr/source/token.hpp"

// One syntax tree for Python and C++. Each parser follows its language's grammar; the interpreter, its
// semantics.

namespace lanescope::source {

struct Definition;

struct Expression {
  enum class Kind : std::uint8_t {
    number,
    string,
    name,
    attribute,      ///< operands[0] . text, also with `::` and `->`
    call,           ///< operands[0] ( operands[1…] )
    instantiation,  ///< operands[0] < operands[1…] >
    construction,   ///< operands[0] { operands[1…] }; also a cast to the type operands[0]
    subscript,      ///< operands[0] [ operands[1] ]
    slice,          ///< start : stop : step
    keyword,        ///< text = operands[0], as an argument
    starred,        ///< * operands[0]
    unary,
    binary,
    comparison,   ///< Python's chain: operands[0], then a `unary` for each operator and its right side
    conditional,  ///< condition, value if true, value if false
    assignment,   ///< operands[0] text operands[1], where text is "=", "+=" and so on
    postfix,      ///< operands[0] ++ or --
    tuple,
    list,
    comprehension,  ///< element, target, iterable, conditions…
    lambda,
    pointer_type,  ///< operands[0] *
    unsupported,   ///< text names the construct; its operands are evaluated for their effects
  };

  Kind kind = Kind::unsupported;
  std::string_view text;
  Span span;
  std::vector<Expression> operands;
  std::shared_ptr<const Definition> definition;
  int height = 1;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : std::uint8_t {
    expression,    ///< expressions[0]
    assignment,    ///< Python: the value, then each target
    declaration,   ///< C++: `name`, with its type, initializer (or `unsupported`) and array extents
    branch,        ///< if expressions[0]: blocks[0], else blocks[1]
    alternatives,  ///< Any of the blocks may run, for the reason `name`
    for_each,      ///< for expressions[0] in expressions[1]: blocks[0]
    loop,          ///< while expressions[0]: blocks[0], then blocks[1] as the step
    scope,         ///< blocks[0] in a scope of its own
    sequence,      ///< blocks[0] in the same scope
    return_value,
    break_loop,
    continue_loop,
    raise,
    definition,
    name_space,  ///< namespace `name` { blocks[0] }
    use_names,   ///< using namespace expressions[0]
    import,      ///< `name` stands for the path expressions[0]; "*" may bind any name
    outer_name,  ///< global or nonlocal, as `name` says, of each expression
    unparsed,    ///< `name` is the cause, and the expressions are the names that it mentions
  };

  Kind kind = Kind::sequence;
  Span span;
  std::string_view name;
  std::vector<Expression> expressions;
  std::vector<Block> blocks;
  std::shared_ptr<const Definition> definition;
  bool is_constant = false;
  bool is_static = false;
  bool is_reference = false;
  bool is_shared = false;
  /// `using` or `typedef`.
  bool is_alias = false;
};

struct Parameter {
  std::string_view name;
  Span span;
  std::optional<Expression> type;
  std::optional<Expression> default_value;
  bool is_variadic = false;
  bool is_keyword_only = false;
  bool is_constant = false;
  bool is_reference = false;
};

struct Definition {
  /// A `value` is an alias template or a variable template, whose body declares its name.
  enum class Kind : std::uint8_t { function, structure, value };

  Kind kind = Kind::function;
  std::string_view name;
  Span span;
  bool is_template = false;
  std::vector<Parameter> template_parameters;
  /// The arguments after the name of a specialization.
  std::vector<Expression> specialization;
  std::vector<Parameter> parameters;
  std::optional<Expression> return_type;
  std::vector<Expression> bases;
  std::vector<Expression> decorators;
  /// A lambda that copies the variables that it uses.
  bool captures_by_value = false;
  bool is_generator = false;
  Block body;
};

/// A branch of a preprocessor condition that is not known.
struct Region {
  int parent = 0;
  Span span;
  /// The macro that would decide it.
  std::string_view macro;
};

/// A parsed text. It refers to that text, which must outlive it.
struct Module {
  Block statements;
  /// Owns text that is not in the source, such as pasted tokens.
  std::deque<std::string> strings;
  /// Macros that a branch with an unknown condition defines or removes.
  std::map<std::string_view, Region> unknown_macros;
  std::set<std::string_view> defined_macros;
  /// The names of Python's `global` and `nonlocal` statements.
  std::set<std::string_view> outer_names;
  /// The user's definitions that the preprocessor has read.
  std::set<std::string, std::less<>> used_definitions;
};

/// The user's values, as text by name.
using Definitions = std::map<std::string, std::string, std::less<>>;

/// These never fail on a statement that they cannot read: it becomes `unparsed`.
void parse_python(std::string_view text, Module& module);
void parse_cpp(std::string_view text, const Definitions& definitions, Module& module);

/// The whole text as one expression; otherwise an error.
Expression parse_python_expression(std::string_view text, Module& module);
Expression parse_cpp_expression(std::vector<Token> tokens, Module& module);

/// Such as "self.tile" or "a.b()", with "." for `::` too; empty for any other kind of expression.
std::string format_path(const Expression& expression);

}  // namespace lanescope::source
