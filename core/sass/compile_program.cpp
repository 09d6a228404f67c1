#include "core/base/text.hpp"
#include "core/sass/decoder.hpp"

// Control flow. Each call gets its own copy of the function, so the program has branches and nothing else.

namespace lanescope::sass {
namespace {

constexpr std::size_t kMaxOperations = 1 << 22;
constexpr int kMaxCallDepth = 16;

const Lowering* find_lowering(std::string_view mnemonic) {
  static const auto lowerings = [] {
    std::unordered_map<std::string_view, const Lowering*> table;
    for (const std::span list :
         {list_integer_lowerings(), list_float_lowerings(), list_warp_lowerings(), list_memory_lowerings()}) {
      for (const Lowering& lowering : list) {
        for (const std::string_view name : split_text(lowering.mnemonics, " ")) table[name] = &lowering;
      }
    }
    return table;
  }();
  auto found = lowerings.find(mnemonic);
  if (found == lowerings.end() && mnemonic.starts_with('U')) found = lowerings.find(mnemonic.substr(1));
  return found == lowerings.end() ? nullptr : found->second;
}

class ProgramCompiler {
 public:
  ProgramCompiler(const Listing& listing, const Launch& launch) : listing_(listing), launch_(launch) {}

  Program compile() && {
    pending_.push_back({});
    while (!pending_.empty()) {
      // The lowest first, which keeps the listing's order.
      const auto next = std::ranges::min_element(pending_);
      const Position position = *next;
      pending_.erase(next);
      if (!operation_indices_.contains(position)) compile_run(position);
    }
    for (const auto& [operation_index, target] : jumps_)
      program_.operations[operation_index].parameter =
          target ? operation_indices_.at(*target) : program_.operations.size();
    return std::move(program_);
  }

 private:
  /// An instruction in one copy of its function.
  struct Position {
    std::size_t frame = 0;
    std::size_t index = 0;

    auto operator<=>(const Position&) const = default;
  };

  struct Frame {
    Position return_position;
    std::size_t entry_index = 0;
    int depth = 0;
  };

  /// Compiles from here until the flow ends, or reaches code that is compiled already.
  void compile_run(Position position) {
    for (bool continues = true; continues; ++position.index) {
      if (position.index >= listing_.instructions.size() || operation_indices_.contains(position)) {
        builder_.begin_instruction(std::min(position.index, listing_.instructions.size() - 1), slots::kOne,
                                   false);
        return add_jump(position.index < listing_.instructions.size() ? std::optional(position)
                                                                      : std::nullopt);
      }
      if (program_.operations.size() > kMaxOperations)
        fail("the kernel has more than {} operations once its calls are inlined", kMaxOperations);
      operation_indices_[position] = program_.operations.size();
      continues = compile_instruction(position);
    }
  }

  /// Returns whether the next instruction may follow.
  bool compile_instruction(Position position) {
    Decoder decoder(listing_, position.index, launch_, program_, builder_);
    const std::string_view guard = decoder.instruction.guard;
    if (guard == "!PT" || guard == "!UPT") return true;
    const bool is_negated = guard.starts_with('!');
    const auto guard_slot =
        guard.empty() ? slots::kOne : Decoder::parse_register(guard.substr(is_negated ? 1 : 0));
    if (!guard_slot) fail("the guard '{}' of {} is not understood", guard, decoder.describe());
    builder_.begin_instruction(position.index, *guard_slot, is_negated);
    const bool is_control =
        contains_word("BRA BRX BRXU JMP JMX JMXU CALL RET EXIT BPT KILL", decoder.get_mnemonic());
    const std::size_t jump_count = jumps_.size();
    bool continues = true;
    try {
      if (is_control) {
        continues = compile_control(decoder, position) || !guard.empty();
      } else {
        const Lowering* lowering = find_lowering(decoder.get_mnemonic());
        (lowering ? lowering->lower : lower_unmodelled)(decoder);
      }
      builder_.finish_instruction();
    } catch (const Unmodelled&) {
      builder_.restart_instruction();
      jumps_.resize(jump_count);
      decoder.rewind();
      if (is_control) {
        builder_.add_effect(
            {.code = Code::unsupported,
             .cause = builder_.add_cause(decoder.describe() + " has a target that is not followed")});
      } else {
        lower_unmodelled(decoder);
      }
      builder_.finish_instruction();
    }
    return continues;
  }

  /// @param target empty to exit
  void add_jump(std::optional<Position> target, Slot condition = slots::kOne) {
    jumps_.emplace_back(builder_.add_effect({.code = Code::branch}, condition), target);
    if (target) pending_.push_back(*target);
  }

  /// Reads `(.L_x_3) or a bare label.
  std::size_t find_label(std::string_view text) const {
    if (text.starts_with("`(") && text.ends_with(')')) text = text.substr(2, text.size() - 3);
    const auto found = listing_.labels.find(text);
    if (found == listing_.labels.end() || found->second >= listing_.instructions.size()) throw Unmodelled();
    return found->second;
  }

  /// Returns whether the next instruction may follow where the guard holds.
  bool compile_control(Decoder& d, Position position) {
    const std::string_view name = d.get_mnemonic();
    Slot condition = d.is_predicate_next() ? d.take_predicate() : slots::kOne;
    if (name == "EXIT") {
      add_jump(std::nullopt, condition);
    } else if (name == "RET") {
      if (position.frame == 0) throw Unmodelled();
      add_jump(frames_[position.frame].return_position, condition);
    } else if (name == "BPT" || name == "KILL") {
      builder_.add_effect({.code = Code::trap});
    } else if (name == "CALL") {
      return compile_call(d, position, condition);
    } else if (name == "BRA") {
      if (d.find_modifier("DIV CONV")) condition = builder_.logical_and(condition, test_divergence(d));
      add_jump(Position{position.frame, find_label(d.take())}, condition);
    } else {
      compile_indirect_branch(d, position, condition);
    }
    return condition != slots::kOne;
  }

  /// BRA.DIV jumps if a lane of its mask is elsewhere, and BRA.CONV if none is.
  Slot test_divergence(Decoder& d) {
    const Slot mask = d.peek().starts_with('`') ? builder_.make_constant(~0U) : d.take_integer();
    const Slot required =
        builder_.compute(Code::bit_and, mask, builder_.add_result({.code = Code::get_resident_lanes}));
    const Slot absent =
        builder_.compute(Code::bit_and, required,
                         builder_.invert(builder_.add_result({.code = Code::ballot, .a = slots::kOne})));
    return builder_.compare(absent, d.has_modifier("DIV") ? kGreater : kEqual, slots::kZero);
  }

  /// A switch: the target is the register plus an offset from the next instruction.
  void compile_indirect_branch(Decoder& d, Position position, Slot condition) {
    constexpr std::uint32_t kInstructionBytes = 16;
    if (!d.get_mnemonic().starts_with("BRX") || d.instruction.branch_targets.empty() ||
        condition != slots::kOne)
      throw Unmodelled();
    const Slot value = d.take_integer();
    const std::uint32_t base =
        d.instruction.offset + kInstructionBytes + (d.has_operand() ? d.take_immediate() : 0);
    for (const std::string& label : d.instruction.branch_targets) {
      const std::size_t index = find_label(label);
      add_jump(Position{position.frame, index},
               builder_.compare(value, kEqual,
                                builder_.make_constant(listing_.instructions[index].offset - base)));
      builder_.release_temporaries();
    }
    builder_.add_effect({.code = Code::trap});
  }

  /// A call has its return address put in a register just before it. The compiler also uses CALL as a jump.
  bool has_return_address(std::size_t call_index) const {
    constexpr std::size_t kMaxDistance = 32;
    if (call_index + 1 == listing_.instructions.size()) return false;
    const std::string address = fmt::format("{:#x}", listing_.instructions[call_index + 1].offset);
    for (std::size_t index = call_index; index-- > call_index - std::min(call_index, kMaxDistance);) {
      const MachineInstruction& instruction = listing_.instructions[index];
      if (instruction.opcode == "MOV" && std::ranges::contains(instruction.operands, address)) return true;
    }
    return false;
  }

  bool compile_call(Decoder& d, Position position, Slot condition) {
    if (d.has_modifier("ABS")) {
      // printf, assert, malloc or separately compiled code. The caller keeps nothing in a register that the
      // callee may change, so only the result matters.
      if (!std::ranges::contains(program_.uncounted_instructions, d.index))
        program_.uncounted_instructions.push_back(d.index);
      if (d.peek().starts_with('`') &&
          !contains_word("`(vprintf) `(__assertfail) `(malloc) `(free)", d.peek())) {
        program_.has_hidden_code = true;
        program_.unmodelled_synchronization = d.describe() + " calls a function that is compiled separately";
      }
      const Slot value = builder_.make_unknown(d.describe() + " calls code outside the kernel");
      for (int number = 4; number < 16; ++number) builder_.assign(slots::kFirstRegister + number, value);
      return true;
    }
    const std::string_view label = d.take();
    Position target{position.frame, find_label(label)};
    if (!label.starts_with("`(.L") || has_return_address(d.index)) {
      for (std::size_t frame = position.frame; frame != 0; frame = frames_[frame].return_position.frame) {
        if (frames_[frame].entry_index == target.index || frames_[frame].depth == kMaxCallDepth)
          throw Unmodelled();
      }
      frames_.push_back(
          {{position.frame, position.index + 1}, target.index, frames_[position.frame].depth + 1});
      target.frame = frames_.size() - 1;
    }
    add_jump(target, condition);
    return condition != slots::kOne;
  }

  const Listing& listing_;
  const Launch& launch_;
  Program program_;
  Builder builder_{program_};
  std::vector<Frame> frames_{1};
  std::vector<Position> pending_;
  std::map<Position, std::size_t> operation_indices_;
  /// The index of each branch, with its target.
  std::vector<std::pair<std::size_t, std::optional<Position>>> jumps_;
};

}  // namespace

Program compile_program(const Listing& listing, const Launch& launch) {
  Program program = ProgramCompiler(listing, launch).compile();
  if (!program.unmodelled_synchronization.empty()) {
    // With no known order of warps, no value in shared memory is known, and no warp needs to wait for
    // another.
    for (Operation& operation : program.operations) {
      if (operation.code == Code::barrier) operation = {.code = Code::converge, .a = slots::kZero};
      if (operation.code == Code::load && operation.space == Space::shared)
        operation.code = Code::unknown, operation.a = slots::kZero;
    }
  }
  return program;
}

}  // namespace lanescope::sass
