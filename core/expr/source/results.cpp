#include "core/base/text.hpp"
#include "core/expr/source/arithmetic.hpp"
#include "core/expr/source/interpreter.hpp"

namespace lanescope::source {
namespace {

/// For one statement of the module or one function, and for the whole text.
constexpr std::int64_t kMaxStepsPerRun = 400'000;
constexpr std::int64_t kMaxSteps = 8'000'000;

}  // namespace

Interpreter::Interpreter(std::string text, bool is_python, Definitions definitions,
                         std::vector<std::optional<std::int64_t>> answers)
    : text_(std::move(text)),
      is_python_(is_python),
      definitions_(std::move(definitions)),
      globals_(memory_.make_scope(Scope::Kind::block, nullptr)),
      library_(is_python, std::move(answers)),
      total_steps_left_(kMaxSteps) {
  for (std::size_t offset = 0; offset < text_.size();
       offset = std::min(text_.find('\n', offset), text_.size()) + 1)
    line_starts_.push_back(offset);
}

std::int64_t Interpreter::get_line(std::size_t offset) const {
  return std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin();
}

void Interpreter::count_step(std::int64_t count) {
  steps_left_ -= count;
  total_steps_left_ -= count;
  if (steps_left_ < 0 || total_steps_left_ < 0) throw StepLimit();
}

void Interpreter::run_limited(Span span, const std::function<void()>& work) {
  const auto saved = std::tuple(frame_, condition_, depth_, pending_.size(), definitions_in_progress_);
  const std::size_t write_count = memory_.get_journal().size();
  const std::int64_t outer_steps = std::exchange(steps_left_, kMaxStepsPerRun);
  const auto abandon = [&](const UnknownPointer& cause) {
    std::size_t pending_count = 0;
    std::tie(frame_, condition_, depth_, pending_count, definitions_in_progress_) = saved;
    pending_.resize(std::min(pending_.size(), pending_count));
    frame_.early_exit_writes = std::min(frame_.early_exit_writes, write_count);
    record("", span, {cause}, cause->may_be_layout, false);
  };
  try {
    work();
  } catch (const StepLimit&) {
    if (total_steps_left_ < 0)
      fail("the text takes more than {} steps to evaluate", format_integer(kMaxSteps));
    const auto cause = std::make_shared<const Unknown>(
        fmt::format("this takes more than {} steps, or recurses too deep", format_integer(kMaxStepsPerRun)),
        span, "", true);
    abandon(cause);
    // Where it stopped, it could yet have assigned anything.
    memory_.undo(write_count);
    std::vector<Variable*> variables;
    for (const auto& variable : globals_.variables) variables.push_back(variable.second);
    for (Variable* variable : variables) {
      if (variable->is_bound && !variable->is_constant && !variable->value.get_if<Callable>() &&
          !variable->value.get_if<Symbol>())
        memory_.write(*variable, {cause});
    }
  } catch (const UnknownOperand& operand) {
    abandon(operand.cause);
  } catch (const Error& error) {
    if (total_steps_left_ < 0) throw;
    abandon(std::make_shared<const Unknown>(error.what(), span));
  }
  steps_left_ = outer_steps;
}

Program Interpreter::run() {
  is_python_ ? parse_python(text_, module_) : parse_cpp(text_, definitions_, module_);
  library_.has_extended_shapes = module_.defined_macros.contains(Library::kExtendedShapesMacro);
  if (const auto macro = definitions_.find(Library::kExtendedShapesMacro); macro != definitions_.end()) {
    module_.used_definitions.insert(macro->first);
    library_.has_extended_shapes = macro->second != "undefined";
  } else if (!*library_.has_extended_shapes) {
    library_.has_extended_shapes.reset();
  }
  const std::function<void(const Block&)> run_block = [&](const Block& block) {
    for (const Statement& statement : block) {
      if (statement.kind == Statement::Kind::sequence) {
        run_block(statement.blocks[0]);
      } else {
        run_limited(statement.span, [&] { execute(statement, globals_); });
      }
    }
  };
  run_block(module_.statements);
  run_pending(0);
  return make_program();
}

void Interpreter::record(const std::string& name, Span span, const Datum& value, bool is_listed,
                         bool is_definition) {
  if (!frame_.is_recorded) return;
  const auto* list = value.get_if<List>();
  results_[{span.begin, name}] = {span, list ? list->variable->value : value, condition_, is_listed,
                                  is_definition};
}

void Interpreter::record_final_values(const Memory::Checkpoint& start, Span span, bool is_call) {
  const auto& journal = memory_.get_journal();
  if (!frame_.is_recorded || start.write_count > journal.size()) return;
  for (const Memory::Write& write : std::span(journal).subspan(start.write_count)) {
    const Variable& variable = *write.variable;
    if (!variable.scope || variable.scope->index >= start.scope_count || !write.was_bound) continue;
    if (is_call || variable.latest_assignment < variable.max_assignment)
      record(variable.name, {span.end - 1, span.end}, variable.value, is_layout_like(variable.value));
  }
}

Error Interpreter::make_error(const std::string& name, const Unknown& unknown) const {
  const std::string advice =
      unknown.name.empty()
          ? ""
          : fmt::format("; to supply a value, use --define {}=VALUE, or Defines in the window", unknown.name);
  return Error(fmt::format("{} is unknown because of line {}: {}{}",
                           name.empty() ? "the result" : fmt::format("'{}'", name),
                           get_line(unknown.span.begin), unknown.reason, advice),
               unknown.span);
}

Entry Interpreter::make_entry(const std::string& name, const Result& result) const {
  Entry entry{.name = name,
              .span = result.span,
              .is_definition = result.is_definition,
              .line = get_line(result.span.begin)};
  try {
    Value value = to_value(result.value, result.span);
    value.is_answer = value.as<std::int64_t>() != nullptr;
    share_ownership(value);
    entry.analysis = std::move(value);
  } catch (const UnknownOperand& operand) {
    entry.analysis = make_error(name, *operand.cause);
  } catch (const Error& error) {
    entry.analysis = Error(error.what(), result.span);
  }
  if (result.condition) {
    const Error error = make_error(name, *result.condition);
    entry.condition =
        Error(fmt::format("{}. Or choose one branch, as the entry {}@{}", error.what(), name, entry.line),
              error.span);
  }
  return entry;
}

Program Interpreter::make_program() {
  Program program{.language = is_python_ ? Language::python : Language::cpp,
                  .unknowns = library_.get_run_time_values(),
                  .definitions = definitions_};
  std::map<std::string, const Result*> last_by_name;
  const std::pair<const std::pair<std::size_t, std::string>, Result>* last = nullptr;
  for (const auto& item : results_) {
    const auto& [key, result] = item;
    if (result.is_listed) program.entries.push_back(make_entry(key.second, result));
    if (program.entries.size() > kMaxEntries)
      fail("the text holds more than {} layouts", format_integer(kMaxEntries));
    if (!key.second.empty()) last_by_name[key.second] = &result;
    last = &item;
  }
  // A text without layouts gives its last value, which may be a shape or a number.
  if (program.entries.empty() && last)
    program.entries.push_back(make_entry(last->first.second, last->second));
  for (const auto& [name, result] : last_by_name) {
    if (!result->is_listed) program.other_names.push_back(make_entry(name, *result));
  }
  for (const auto& definition : definitions_) {
    if (!module_.used_definitions.contains(definition.first))
      program.unused_definitions.push_back(definition.first);
  }
  program.interpreter = shared_from_this();
  return program;
}

}  // namespace lanescope::source
