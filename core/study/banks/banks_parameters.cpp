#include "core/study/banks/banks_study.hpp"
#include "core/study/layout/layout_input.hpp"

namespace lanescope {

ParameterSchema describe_parameters(BanksParameters& p) {
  ParameterSchema schema;
  add_source_parameters(schema, p, 2);
  schema.add(p.accesses,
             {.key = "accesses",
              .flag = "--access",
              .help = "I or I=TV, once for each access. I is ld.b8 to ld.b128, st.b8 to st.b128, "
                      "cp.async.4/8/16, or ldmatrix or stmatrix with .x1/.x2/.x4 and perhaps .trans. TV is "
                      "row, column, a thread-value layout, a tiled copy, operand_a/b/c(mma), a Triton "
                      "register layout or an expression of threadIdx. A Triton module needs none",
              .minimum = 1,
              .maximum = kMaxAccesses});
  schema.add(p.module_accesses,
             {.key = "module_accesses",
              .label = "Every load and store of the module",
              .help = "Analyse the module's own shared-memory operations, instead of the accesses",
              .version = 2});
  schema.add(p.addresses, {.key = "addresses",
                           .flag = "--addresses",
                           .label = "Addresses",
                           .help = "One warp's byte addresses, to analyse with one instruction instead of a "
                                   "layout. -1 is an inactive lane",
                           .unset_label = "optional: 0, 128, 256, …"});
  schema.add(p.global,
             {.key = "global", .flag = "--global", .help = "Count the sectors and lines of global memory"});
  schema.add(
      p.baseline,
      {.key = "baseline", .flag = "--baseline", .help = "Another layout of the tile, to compare with"});
  schema.add(p.replacement, {.key = "replacement",
                             .flag = "--replace",
                             .help = "A layout to analyse instead of the text's, which becomes the baseline",
                             .version = 2});
  schema.add(p.solve, {.key = "solve"});
  schema.add(p.measure, {.flag = "--measure", .help = "Also run the addresses on the GPU, and time them"});
  schema.add(p.selected_access, {.key = "shown_access", .minimum = -1, .maximum = kMaxAccesses});
  schema.add(p.selected_instruction, {.key = "shown_instruction"});
  schema.add(p.selected_phase, {.key = "shown_phase", .minimum = -1, .maximum = 4});
  return schema;
}

constinit const StudyView<BanksParameters> kBanksView{
    "Banks", "banks", "Count the bank conflicts of accesses to a tile",
    [] { return BanksParameters{.element_type = "f16", .lenient = true}; }, study_banks};

}  // namespace lanescope
