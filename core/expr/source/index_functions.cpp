#include "core/base/text.hpp"
#include "core/expr/source/interpreter.hpp"
#include "core/expr/source/preprocessor.hpp"
#include "core/expr/source_code.hpp"

namespace lanescope::source {
namespace {

constexpr std::int64_t kMaxStepsPerIndex = 4000;

void collect_names(const Expression& expression, std::vector<const Expression*>& names) {
  if (!format_path(expression).empty() && expression.kind != Expression::Kind::call)
    return names.push_back(&expression);
  const bool has_callee =
      expression.kind == Expression::Kind::call || expression.kind == Expression::Kind::construction;
  for (const Expression& operand : std::span(expression.operands).subspan(has_callee ? 1 : 0))
    collect_names(operand, names);
}

}  // namespace

IndexFunction Interpreter::make_index_function(const Expression& expression, Scope& scope) {
  std::vector<const Expression*> names;
  collect_names(expression, names);
  IndexFunction function;
  std::vector<const Expression*> variables;
  for (const Expression* name : names) {
    const Expression& root = name->operands.empty() ? *name : name->operands[0];
    const std::string path = format_path(*name);
    const bool is_thread_index = root.text == "threadIdx";
    if (root.kind != Expression::Kind::name ||
        (!is_thread_index && (find_variable(root.text, scope) || !find_unknown(evaluate(*name, scope)))) ||
        std::ranges::contains(function.variables, path))
      continue;
    function.variables.push_back(path);
    variables.push_back(name);
  }
  function.evaluate = [this, &expression, &scope, variables](std::span<const std::int64_t> coordinate) {
    return evaluate_index(coordinate, [&](const std::vector<Datum>& values) {
      Scope& inner = memory_.make_scope(Scope::Kind::block, &scope);
      for (std::size_t i = 0; i < variables.size(); ++i) {
        Scope* owner = &inner;
        if (!variables[i]->operands.empty()) {
          // Such as threadIdx.x.
          Variable& object = memory_.get_or_declare(inner, variables[i]->operands[0].text);
          if (!object.is_bound) memory_.write(object, {&memory_.make_scope(Scope::Kind::object, nullptr)});
          owner = *object.value.get_if<Scope*>();
        }
        memory_.write(memory_.declare(*owner, variables[i]->text), values[i]);
      }
      return evaluate(expression, inner);
    });
  };
  return function;
}

void Interpreter::share_ownership(Value& value) const {
  auto* function = std::get_if<IndexFunction>(&value.data);
  if (!function) return;
  function->evaluate = [owner = shared_from_this(), evaluate_at = function->evaluate](
                           std::span<const std::int64_t> coordinate) { return evaluate_at(coordinate); };
}

std::int64_t Interpreter::evaluate_index(std::span<const std::int64_t> coordinate,
                                         const std::function<Datum(const std::vector<Datum>&)>& evaluate_at) {
  std::vector<Datum> values;
  for (const std::int64_t index : coordinate)
    values.push_back({Integer{index, {static_cast<std::uint8_t>(is_python_ ? 0 : 32)}}});
  const Memory::Checkpoint checkpoint = memory_.get_checkpoint();
  const auto saved = std::tuple(frame_, depth_, steps_left_, total_steps_left_);
  frame_.is_recorded = false;
  steps_left_ = total_steps_left_ = kMaxStepsPerIndex;
  Datum result;
  try {
    result = evaluate_at(values);
    require_integer(result);
  } catch (const StepLimit&) {
    result = make_unknown(fmt::format("an index may take at most {} steps", kMaxStepsPerIndex), {});
  } catch (const UnknownOperand& operand) {
    result = {operand.cause};
  } catch (const Error& error) {
    result = make_unknown(error.what(), {});
  }
  std::tie(frame_, depth_, steps_left_, total_steps_left_) = saved;
  memory_.release(checkpoint);
  if (const Unknown* unknown = result.get_unknown()) {
    fail("the index at ({}) is unknown: {}{}", fmt::join(coordinate, ","), unknown->reason,
         unknown->name.empty() ? ""
                               : fmt::format("; to supply a value, use --define {}=VALUE", unknown->name));
  }
  return result.get_if<Integer>()->value;
}

void Interpreter::record_index_function(const Definition& definition, Scope& closure) {
  // Only a text of nothing else is read as an index function, as any helper may take and return integers.
  if (definition.kind != Definition::Kind::function || definition.parameters.empty() ||
      definition.parameters.size() > 8 || module_.statements.back().definition.get() != &definition ||
      std::ranges::any_of(results_, [](const auto& item) { return item.second.is_listed; }))
    return;
  IndexFunction function{.has_order = true};
  for (const Parameter& parameter : definition.parameters) {
    if (!parameter.default_value) function.variables.emplace_back(parameter.name);
  }
  // The comment that Lanescope's own export starts with.
  if (const std::size_t comment = text_.rfind(kShapeComment, definition.span.begin);
      comment != std::string::npos) {
    const std::string_view rest = std::string_view(text_).substr(comment + kShapeComment.size());
    function.shape = rest.substr(0, rest.find_first_not_of("0123456789x"));
  }
  function.evaluate = [this, &definition, &closure](std::span<const std::int64_t> coordinate) {
    return evaluate_index(coordinate, [&](const std::vector<Datum>& values) {
      Arguments arguments;
      for (const Datum& value : values) arguments.push_back({value, "", definition.span});
      return call_function({{&definition}, &closure}, &arguments, definition.span);
    });
  };
  const Span span{definition.body.empty() ? definition.span.begin : definition.body.back().span.begin,
                  text_.size()};
  if (!definition.body.empty() && definition.body.back().kind == Statement::Kind::return_value &&
      !function.variables.empty())
    record(std::string(definition.name), span, {std::make_shared<const Value>(std::move(function))}, true);
}

Value Interpreter::evaluate_in_module(std::string_view text, const Program& program) {
  std::vector<Token> tokens;
  if (!is_python_) {
    // The module's macros apply to it.
    for (Token token :
         preprocess(module_.strings.emplace_back(fmt::format("{}\n{}", text_, text)), definitions_, module_)
             .tokens) {
      if (token.span.begin <= text_.size()) continue;
      token.span = {token.span.begin - text_.size() - 1, token.span.end - text_.size() - 1};
      tokens.push_back(token);
    }
    tokens.emplace_back();
  }
  const Expression& expression = parsed_texts_.emplace_back(
      is_python_ ? parse_python_expression(module_.strings.emplace_back(text), module_)
                 : parse_cpp_expression(std::move(tokens), module_));
  frame_.is_recorded = false;
  library_.returns_offsets = true;
  steps_left_ = total_steps_left_ = 100 * kMaxStepsPerIndex;
  try {
    Scope& scope = memory_.make_scope(Scope::Kind::block, &globals_);
    for (const auto& [name, entry] : program.list_names()) {
      const auto* value = std::get_if<Value>(&entry->analysis);
      if (value && value->as<IndexFunction>()) continue;
      const Datum datum =
          value ? from_value(*value, is_python_) : make_unknown(std::get<Error>(entry->analysis).what(), {});
      const std::string_view path = module_.strings.emplace_back(name);
      const std::size_t dot = path.find('.');
      if (dot == std::string_view::npos && find_member(globals_, path) && !value) continue;
      Variable& variable = memory_.get_or_declare(scope, path.substr(0, dot));
      if (dot == std::string_view::npos) {
        memory_.write(variable, datum);
        continue;
      }
      if (!variable.value.get_if<Scope*>())
        memory_.write(variable, {&memory_.make_scope(Scope::Kind::object, nullptr)});
      memory_.write(memory_.declare(**variable.value.get_if<Scope*>(), path.substr(dot + 1)), datum);
    }
    Value result = text.contains("threadIdx") ? Value{make_index_function(expression, scope), expression.span}
                                              : to_value(evaluate(expression, scope), expression.span);
    share_ownership(result);
    return result;
  } catch (const UnknownOperand& operand) {
    fail("{}", operand.cause->reason);
  } catch (const StepLimit&) {
    fail("the expression takes more than {} steps", format_integer(100 * kMaxStepsPerIndex));
  }
}

}  // namespace lanescope::source
