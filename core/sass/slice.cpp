#include "core/sass/slice.hpp"

#include <algorithm>
#include <bitset>
#include <numeric>

namespace lanescope::sass {
namespace {

/// The bits of each writable slot that something later needs, and last one entry for all of local memory.
using LiveBits = std::array<std::uint32_t, slots::kThreadIndex + 1>;
constexpr std::size_t kLocalMemoryEntry = slots::kThreadIndex;

/// The bits of a, b and c that these bits of the result depend on. The compiler leaves garbage in the high
/// bits of 8-bit and 16-bit values, and packs unrelated predicates into one register.
std::array<std::uint32_t, 3> find_needed_bits(const Program& program, const Operation& operation,
                                              std::uint32_t bits) {
  constexpr std::uint32_t kAll = ~0U;
  const auto get_constant = [&](Slot slot) {
    return slot >= slots::kZero ? std::optional(program.constants[slot - slots::kZero]) : std::nullopt;
  };
  const std::optional<std::uint32_t> b = get_constant(operation.b);
  const std::uint32_t low_bits = bits == 0 ? 0 : kAll >> std::countl_zero(bits);
  switch (operation.code) {
    case Code::move:
    case Code::bit_or:
    case Code::bit_xor: return {bits, bits, bits};
    case Code::lookup_bits: {
      // A constant second operand is the mask of a bit-field insertion.
      const auto apply = [&](std::uint32_t first, std::uint32_t third) {
        return apply_truth_table(first, b.value_or(0), third, operation.parameter);
      };
      if (!b) return {bits, bits, bits};
      return {bits & ((apply(0, 0) ^ apply(kAll, 0)) | (apply(0, kAll) ^ apply(kAll, kAll))), bits,
              bits & ((apply(0, 0) ^ apply(0, kAll)) | (apply(kAll, 0) ^ apply(kAll, kAll)))};
    }
    case Code::shuffle: return {bits, kAll, 0};
    case Code::bit_and: return {bits & b.value_or(kAll), bits, 0};
    case Code::add:
    case Code::multiply_add: return {low_bits, low_bits, low_bits};
    case Code::select: return {kAll, bits, bits};
    case Code::shift_left: return {b && *b < 32 ? bits >> *b : low_bits, kAll, 0};
    case Code::shift_right: return {b && *b < 32 ? bits << *b : kAll, kAll, 0};
    case Code::permute_bytes: {
      std::uint64_t bytes = 0;
      for (int index = 0; b && index < 4; ++index) {
        if ((bits >> 8 * index & 0xff) != 0) bytes |= std::uint64_t{0xff} << 8 * (*b >> 4 * index & 7);
      }
      return {b ? static_cast<std::uint32_t>(bytes) : kAll, kAll,
              b ? static_cast<std::uint32_t>(bytes >> 32) : kAll};
    }
    case Code::store: return {kAll, kAll, kAll >> (32 - 8 * operation.size)};
    default: return {kAll, kAll, kAll};
  }
}

bool is_unconditional(const Operation& operation) {
  return operation.guard == slots::kOne && !operation.is_guard_negated;
}
bool may_be_shared(const Operation& operation) {
  return operation.space == Space::shared || operation.space == Space::generic;
}
bool may_be_local(const Operation& operation) {
  return operation.space == Space::local || operation.space == Space::generic;
}

bool falls_through(const Operation& operation) {
  return !is_unconditional(operation) || (operation.code != Code::branch && operation.code != Code::trap);
}

struct BasicBlock {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::vector<std::size_t> successors;
  std::vector<std::size_t> predecessors;
  /// The first block that every path from here to the exit reaches.
  std::size_t post_dominator = 0;
  LiveBits live_in{};
  /// Whether it has an operation that makes the branches around it matter.
  bool is_required = false;
  bool is_branch_required = false;
};

class Slicer {
 public:
  Slicer(Program& program, std::optional<Space> space)
      : program_(program),
        space_(space),
        operations_(program.operations),
        is_retained_(operations_.size()),
        needed_bits_(operations_.size()) {}

  void slice() {
    find_blocks();
    find_post_dominators();
    do {
      while (propagate_liveness()) {
      }
    } while (require_branches());
    remove_operations();
  }

 private:
  /// The last block is empty, and stands for the exit.
  void find_blocks() {
    const std::size_t count = operations_.size();
    std::vector<bool> is_leader(count + 1);
    is_leader[0] = is_leader[count] = true;
    for (std::size_t index = 0; index < count; ++index) {
      const Operation& operation = operations_[index];
      if (operation.code == Code::branch) is_leader[operation.parameter] = true;
      if (operation.code == Code::branch || operation.code == Code::trap) is_leader[index + 1] = true;
    }
    std::vector<std::size_t> block_indices(count + 1);
    for (std::size_t index = 0; index <= count; ++index) {
      if (is_leader[index]) blocks_.push_back({index});
      blocks_.back().end = std::min(index + 1, count);
      block_indices[index] = blocks_.size() - 1;
    }
    for (std::size_t index = 0; index + 1 < blocks_.size(); ++index) {
      const Operation& last = operations_[blocks_[index].end - 1];
      if (last.code == Code::branch) blocks_[index].successors.push_back(block_indices[last.parameter]);
      if (falls_through(last)) blocks_[index].successors.push_back(index + 1);
      for (const std::size_t successor : blocks_[index].successors)
        blocks_[successor].predecessors.push_back(index);
    }
  }

  /// The iterative algorithm of Cooper, Harvey and Kennedy, on the reversed graph. A block that cannot reach
  /// the exit is left out, and gets the exit.
  void find_post_dominators() {
    const std::size_t exit = blocks_.size() - 1;
    std::vector<std::size_t> postorder;
    std::vector<std::size_t> numbers(blocks_.size());
    std::vector<bool> is_seen(blocks_.size());
    is_seen[exit] = true;
    for (std::vector<std::pair<std::size_t, std::size_t>> stack{{exit, 0}}; !stack.empty();) {
      auto& [block, next] = stack.back();
      if (next == blocks_[block].predecessors.size()) {
        numbers[block] = postorder.size();
        postorder.push_back(block);
        stack.pop_back();
      } else if (const std::size_t predecessor = blocks_[block].predecessors[next++]; !is_seen[predecessor]) {
        is_seen[predecessor] = true;
        stack.emplace_back(predecessor, 0);
      }
    }
    for (BasicBlock& block : blocks_) block.post_dominator = exit;
    std::vector<bool> is_computed(blocks_.size());
    is_computed[exit] = true;
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (auto block = postorder.rbegin() + 1; block != postorder.rend(); ++block) {
        std::optional<std::size_t> common;
        for (std::size_t other : blocks_[*block].successors) {
          if (!is_computed[other]) continue;
          for (common = common.value_or(other); *common != other;) {
            std::size_t& deeper = numbers[*common] < numbers[other] ? *common : other;
            deeper = blocks_[deeper].post_dominator;
          }
        }
        has_changed |=
            std::exchange(blocks_[*block].post_dominator, *common) != *common || !is_computed[*block];
        is_computed[*block] = true;
      }
    }
  }

  bool has_live_effect(const Operation& operation, const BasicBlock& block, const LiveBits& live) const {
    switch (operation.code) {
      // Any warp may load what this one stores in shared memory, at any time.
      case Code::store:
        return (may_be_shared(operation) && loads_shared_) ||
               (may_be_local(operation) && live[kLocalMemoryEntry] != 0);
      case Code::invalidate_shared: return loads_shared_;
      case Code::access: return operation.space == space_.value_or(operation.space);
      case Code::barrier: return loads_shared_ || space_ != Space::global;
      case Code::branch: return block.is_branch_required;
      default: return operation.result == slots::kNone || live[operation.result] != 0;
    }
  }

  /// Reconvergence alone changes no count.
  static bool only_converges(const Operation& operation) {
    return operation.code == Code::converge || operation.code == Code::leave_barrier ||
           operation.code == Code::trap ||
           (operation.result >= slots::kFirstConvergenceBarrier && operation.result != slots::kNone);
  }

  bool propagate_liveness() {
    bool has_changed = false;
    for (std::size_t block_index = blocks_.size() - 1; block_index-- > 0;) {
      BasicBlock& block = blocks_[block_index];
      LiveBits live{};
      for (const std::size_t successor : block.successors)
        std::ranges::transform(live, blocks_[successor].live_in, live.begin(), std::bit_or());
      for (std::size_t index = block.end; index-- > block.begin;) {
        const Operation& operation = operations_[index];
        if (!has_live_effect(operation, block, live)) continue;
        is_retained_[index] = true;
        block.is_required |= !only_converges(operation);
        const bool has_result = operation.result != slots::kNone;
        needed_bits_[index] = find_needed_bits(program_, operation, has_result ? live[operation.result] : 0);
        if (has_result && (is_unconditional(operation) || operation.result < slots::kFirstRegister))
          live[operation.result] = 0;
        const std::array operands{operation.a, operation.b, operation.c, operation.guard};
        for (std::size_t operand = 0; operand < operands.size(); ++operand) {
          if (operands[operand] < slots::kThreadIndex)
            live[operands[operand]] |= operand < 3 ? needed_bits_[index][operand] : ~0U;
        }
        if (operation.code != Code::load) continue;
        if (may_be_local(operation)) live[kLocalMemoryEntry] = 1;
        if (may_be_shared(operation) && !std::exchange(loads_shared_, true)) has_changed = true;
      }
      has_changed |= std::exchange(block.live_in, live) != live;
    }
    return has_changed;
  }

  bool require_branches() {
    bool has_changed = false;
    std::vector<std::size_t> visitors(blocks_.size(), blocks_.size());
    for (std::size_t index = blocks_.size(); index-- > 0;) {
      BasicBlock& block = blocks_[index];
      if (block.successors.size() < 2 || block.is_branch_required) continue;
      for (std::vector<std::size_t> stack = block.successors; !stack.empty() && !block.is_branch_required;) {
        const std::size_t next = stack.back();
        stack.pop_back();
        if (next == block.post_dominator || std::exchange(visitors[next], index) == index) continue;
        block.is_branch_required = blocks_[next].is_required;
        stack.insert(stack.end(), blocks_[next].successors.begin(), blocks_[next].successors.end());
      }
      has_changed |= block.is_branch_required;
    }
    return has_changed;
  }

  void remove_operations() {
    for (const BasicBlock& block : blocks_) {
      if (block.begin == block.end || operations_[block.end - 1].code != Code::branch) continue;
      Operation& branch = operations_[block.end - 1];
      branch.cause = blocks_[block.post_dominator].begin;
      if (block.successors.size() > 1 && !block.is_branch_required)
        branch = {.code = Code::branch,
                  .parameter = branch.cause,
                  .cause = branch.cause,
                  .instruction_index = branch.instruction_index};
      is_retained_[block.end - 1] = true;
    }
    std::vector<std::uint32_t> new_indices(operations_.size() + 1);
    std::inclusive_scan(is_retained_.begin(), is_retained_.end(), new_indices.begin() + 1, std::plus(), 0U);
    for (std::size_t index = 0; index < operations_.size(); ++index) {
      if (!is_retained_[index]) continue;
      Operation& operation = operations_[new_indices[index]] = operations_[index];
      const std::array operands{&operation.a, &operation.b, &operation.c};
      for (std::size_t operand = 0; operand < operands.size(); ++operand) {
        if (needed_bits_[index][operand] == 0) *operands[operand] = slots::kZero;
      }
      if (operation.code != Code::branch) continue;
      operation.parameter = new_indices[operation.parameter];
      operation.cause = new_indices[operation.cause];
    }
    operations_.resize(new_indices.back());
  }

  const Program& program_;
  const std::optional<Space> space_;
  std::vector<Operation>& operations_;
  std::vector<std::uint8_t> is_retained_;
  /// Of each operation's a, b and c.
  std::vector<std::array<std::uint32_t, 3>> needed_bits_;
  std::vector<BasicBlock> blocks_;
  bool loads_shared_ = false;
};

}  // namespace

Program slice_program(Program program, std::optional<Space> space) {
  Slicer(program, space).slice();
  return program;
}

BranchEffects find_branch_effects(const Program& program, std::size_t branch_index) {
  const std::vector<Operation>& operations = program.operations;
  BranchEffects effects;
  std::bitset<slots::kThreadIndex> is_written;
  std::vector<bool> is_seen(operations.size() + 1);
  is_seen[operations.size()] = is_seen[operations[branch_index].cause] = true;
  for (std::vector<std::size_t> stack{branch_index + 1, operations[branch_index].parameter};
       !stack.empty();) {
    const std::size_t index = stack.back();
    stack.pop_back();
    if (is_seen[index]) continue;
    is_seen[index] = true;
    const Operation& operation = operations[index];
    if (operation.result != slots::kNone) is_written[operation.result] = true;
    if (operation.code == Code::access) effects.sites.push_back(operation.parameter);
    if (operation.code == Code::unsupported) effects.unsupported_cause = operation.cause;
    effects.writes_shared |= operation.code == Code::invalidate_shared ||
                             (operation.code == Code::store && may_be_shared(operation));
    effects.writes_local |= operation.code == Code::store && may_be_local(operation);
    effects.has_barrier |= operation.code == Code::barrier;
    if (operation.code == Code::branch) stack.push_back(operation.parameter);
    if (falls_through(operation)) stack.push_back(index + 1);
  }
  for (Slot slot = slots::kFirstRegister; slot < slots::kThreadIndex; ++slot) {
    if (is_written[slot]) effects.written_slots.push_back(slot);
  }
  return effects;
}

}  // namespace lanescope::sass
