#include "core/base/text.hpp"
#include "core/sass/decoder.hpp"

// Loads, stores and atomics. Each gives an `access` to count, and the loads and stores that carry values,
// which slicing removes unless an address depends on them.

namespace lanescope::sass {
namespace {

using Kind = Instruction::Kind;

int get_access_bytes(const Decoder& d) {
  constexpr int kBytes[] = {1, 1, 2, 2, 8, 8, 8, 8, 8, 8, 8, 16, 16, 16, 16, 32};
  const auto index =
      d.find_modifier("U8 S8 U16 S16 64 U64 S64 F64 F32x2 F16x4 BF16x4 128 F32x4 F16x8 BF16x8 256");
  return index ? kBytes[*index] : 4;
}

Space get_space(const Decoder& d) {
  const std::string_view name = d.get_mnemonic();
  return contains_word("LD ST ATOM", name) ? Space::generic
         : name.ends_with('S')             ? Space::shared
         : name.ends_with('L')             ? Space::local
                                           : Space::global;
}

Address take_address(Decoder& d, Space space) {
  return d.take_address(space == Space::global || space == Space::generic);
}

/// A generic instruction has a site for each space, and its addresses decide which one counts.
void add_access(Decoder& d, AccessSite site, const Address& address, Slot condition = slots::kOne) {
  if (site.space == Space::local) return;
  if (site.space == Space::generic) {
    const Slot is_shared = d.build.compare(address.base.high, kEqual, d.build.make_constant(kSharedWindow));
    const Slot is_local = d.build.compare(address.base.high, kEqual, d.build.make_constant(kLocalWindow));
    site.space = Space::shared;
    add_access(d, site, address, is_shared);
    site.space = Space::global;
    return add_access(d, site, address, d.build.logical_not(d.build.logical_or(is_shared, is_local)));
  }
  site.instruction_index = d.index;
  site.instruction.name = d.instruction.opcode;
  // An inlined function has one site for all of its copies.
  std::vector<AccessSite>& sites = d.program.sites;
  const auto found = std::ranges::find_if(sites, [&](const AccessSite& other) {
    return other.instruction_index == d.index && other.space == site.space &&
           other.is_counted == site.is_counted;
  });
  const auto site_index = static_cast<std::uint32_t>(found - sites.begin());
  if (found == sites.end()) sites.push_back(site);
  d.build.add_effect({.code = Code::access,
                      .space = site.is_checked ? site.space : Space::global,
                      .a = address.base.low,
                      .b = site.space == Space::shared && site.is_checked ? slots::kZero : address.base.high,
                      .c = d.build.make_constant(address.offset),
                      .parameter = site_index},
                     condition);
}

Operation make_transfer(Code code, Space space, const Address& address, int bytes, int word_index) {
  return {.code = code,
          .space = space,
          .size = static_cast<std::uint8_t>(std::min(bytes, 4)),
          .a = address.base.low,
          .b = address.base.high,
          .parameter = address.offset + 4U * word_index};
}

Slot load_word(Decoder& d, Space space, const Address& address, int bytes, int word_index) {
  const std::string cause = d.describe() + (space == Space::global ? " loads data that was not supplied"
                                                                   : " loads a value that is not known");
  if (space == Space::global && d.launch.buffers.empty()) return d.build.make_unknown(cause);
  Operation load = make_transfer(Code::load, space, address, bytes, word_index);
  load.cause = d.build.add_cause(cause);
  return d.build.add_result(load);
}

void store_words(Decoder& d, Space space, const Address& address, int bytes,
                 const std::function<Slot(int)>& get_word) {
  for (int word_index = 0; space != Space::global && word_index * 4 < bytes; ++word_index) {
    Operation store = make_transfer(Code::store, space, address, bytes, word_index);
    store.c = get_word(word_index);
    d.build.add_effect(store);
  }
}

Slot extend_loaded(Decoder& d, Slot value, int bytes) {
  return d.find_modifier("S8 S16") ? d.build.extend(value, d.build.make_constant(8 * bytes), true) : value;
}

void lower_load_constant(Decoder& d) {
  d.allow_modifiers("U8 S8 U16 S16 32 64 128");
  const int bytes = get_access_bytes(d);
  const Slot destination = d.take_destination();
  const std::string_view source = d.take();
  for (int index = 0; index * 4 < bytes; ++index)
    d.build.assign(Decoder::offset_register(destination, index),
                   extend_loaded(d, d.read_word(source, index, std::min(bytes, 4)), bytes));
}

/// A 256-bit access names two groups of four registers, and has no values here.
void lower_load(Decoder& d) {
  const int bytes = get_access_bytes(d);
  const Space space = get_space(d);
  for (const Slot predicate : d.take_predicate_destinations())
    d.build.assign(predicate, d.build.make_unknown(d.describe() + " is not modelled"));
  std::vector<Slot> destinations;
  while (!d.peek().contains('[')) destinations.push_back(d.take_destination());
  const Address address = take_address(d, space);
  add_access(d, {.space = space, .instruction = {.kind = Kind::load, .bytes = bytes}}, address,
             d.is_predicate_next() ? d.take_predicate() : slots::kOne);
  for (const Slot destination : destinations) {
    for (int index = 0; index * 4 < std::min(bytes, 16); ++index) {
      d.build.assign(Decoder::offset_register(destination, index),
                     bytes > 16 ? d.build.make_unknown(d.describe() + " is not modelled")
                                : extend_loaded(d, load_word(d, space, address, bytes, index), bytes));
    }
  }
}

void lower_store(Decoder& d) {
  const int bytes = get_access_bytes(d);
  const Space space = get_space(d);
  const Address address = take_address(d, space);
  add_access(d, {.space = space, .instruction = {.kind = Kind::store, .bytes = bytes}}, address);
  const std::string_view source = d.take();
  store_words(d, space, address, bytes, [&](int index) { return d.read_word(source, index); });
}

void lower_matrix_access(Decoder& d) {
  d.allow_modifiers("16 M88 MT88 2 4");
  const bool is_load = d.get_mnemonic() == "LDSM";
  const int matrix_count = 1 << d.find_modifier("1 2 4").value_or(0);
  const Slot destination = is_load ? d.take_destination() : slots::kZero;
  const Address address = d.take_address(false);
  add_access(d,
             {.instruction = {.kind = is_load ? Kind::load_matrix : Kind::store_matrix,
                              .bytes = 16,
                              .matrices = matrix_count,
                              .transposed = d.has_modifier("MT88")}},
             address);
  const Slot value = d.build.make_unknown(d.describe() + " moves values that are not followed");
  for (int index = 0; index < matrix_count; ++index)
    d.build.assign(Decoder::offset_register(destination, index), value);
  if (!is_load) store_words(d, Space::shared, address, 16, [&](int) { return value; });
}

/// cp.async. Where its predicate is false it reads nothing and writes zeros. With ZFILL, the low bits of the
/// addresses count the bytes to leave out.
void lower_asynchronous_copy(Decoder& d) {
  const int bytes = get_access_bytes(d);
  const bool is_partial = d.has_modifier("ZFILL");
  std::array addresses{d.take_address(false), d.take_address(true)};
  for (Address& address : addresses) {
    if (is_partial) address.base.low = d.build.mask(address.base.low, -bytes);
  }
  const Slot reads = d.has_operand() ? d.take_predicate() : slots::kOne;
  const Instruction copy{.kind = Kind::async_copy, .bytes = bytes};
  const Slot source =
      d.build.compute(Code::add, addresses[1].base.low, d.build.make_constant(addresses[1].offset));
  add_access(d, {.instruction = copy, .is_counted = false}, addresses[0]);
  add_access(d, {.instruction = copy, .is_checked = false},
             {{addresses[0].base.low, d.build.select(reads, source, d.build.make_constant(~0U))},
              addresses[0].offset});
  add_access(d, {.space = Space::global, .instruction = {.kind = Kind::load, .bytes = bytes}}, addresses[1],
             reads);
  store_words(d, Space::shared, addresses[0], bytes, [&](int index) {
    return is_partial
               ? d.build.make_unknown(d.describe() + " copies part of a vector")
               : d.build.select(reads, load_word(d, Space::global, addresses[1], bytes, index), slots::kZero);
  });
}

void lower_atomic(Decoder& d) {
  // Before sm_90 an mbarrier is updated by an atomic.
  if (d.has_modifier("ARRIVE")) throw Unmodelled();
  const int bytes = get_access_bytes(d);
  const Space space = get_space(d);
  const Slot value =
      d.build.make_unknown(d.describe() + " gives a value that depends on the order of threads");
  for (const Slot predicate : d.take_predicate_destinations()) d.build.assign(predicate, value);
  if (!d.peek().contains('[')) {
    const Slot destination = d.take_destination();
    const int word_count = d.has_modifier("CAST") ? 1 : bytes / 4;
    for (int index = 0; index < word_count; ++index)
      d.build.assign(Decoder::offset_register(destination, index), value);
  }
  const Address address = take_address(d, space);
  add_access(d,
             {.space = space,
              .instruction = {.kind = Kind::store, .bytes = bytes},
              .is_atomic = true,
              .merges_lanes = d.has_modifier("POPC"),
              .is_compare_and_swap = d.find_modifier("CAS CAST").has_value()},
             address);
  store_words(d, space, address, bytes, [&](int) { return value; });
}

void lower_query_space(Decoder& d) {
  d.allow_modifiers("E S L G");
  const Slot destination = d.take_destination();
  if (d.take_destination() != slots::kZero) throw Unmodelled();
  const Slot high = d.take_address(true).base.high;
  const Slot is_shared = d.build.compare(high, kEqual, d.build.make_constant(kSharedWindow));
  const Slot is_local = d.build.compare(high, kEqual, d.build.make_constant(kLocalWindow));
  d.build.assign(destination, d.has_modifier("S") ? is_shared
                              : d.has_modifier("L")
                                  ? is_local
                                  : d.build.logical_not(d.build.logical_or(is_shared, is_local)));
}

}  // namespace

std::span<const Lowering> list_memory_lowerings() {
  static constexpr Lowering kLowerings[] = {
      {"LDC LDCU", lower_load_constant},   {"LD LDG LDS LDL", lower_load},
      {"ST STG STS STL", lower_store},     {"LDSM STSM", lower_matrix_access},
      {"LDGSTS", lower_asynchronous_copy}, {"ATOM ATOMG ATOMS RED REDG", lower_atomic},
      {"QSPC", lower_query_space}};
  return kLowerings;
}

}  // namespace lanescope::sass
