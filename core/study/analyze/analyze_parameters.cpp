#include "core/report/parameter_codec.hpp"
#include "core/study/analyze/analyze_study.hpp"

namespace lanescope {

ParameterSchema describe_parameters(AnalyzeParameters& p) {
  ParameterSchema schema;
  schema.add_path(
      p.file, {.key = "file",
               .flag = "file",
               .help = "CUDA source, PTX, a cubin, a program or library, a Triton cache entry or a capture"});
  schema.add(p.kernel, {.key = "kernel", .flag = "--kernel", .help = "The kernel's name, or a part of it"});
  schema.add(p.launch, {.key = "launch",
                        .flag = "--launch",
                        .help = "The index of a capture's launch (default all)",
                        .minimum = -1});
  schema.add(p.grid, {.key = "grid",
                      .flag = "--grid",
                      .label = "Grid",
                      .help = "The blocks of the launch, as X,Y,Z",
                      .unset_label = "X,Y,Z"});
  schema.add(p.block, {.key = "block",
                       .flag = "--block",
                       .label = "Block",
                       .help = "The threads of a block, as X,Y,Z",
                       .unset_label = "X,Y,Z"});
  schema.add(p.shared_bytes, {.key = "shared_bytes",
                              .flag = "--shared-bytes",
                              .label = "Shared bytes",
                              .help = "The launch's dynamic shared memory",
                              .minimum = -1,
                              .maximum = 1 << 18,
                              .unset_label = "not given"});
  schema.add(p.arguments, {.key = "arguments",
                           .flag = "--arg",
                           .help = "The next argument: ptr, ptr:FILE.npy, i32:N, i64:N, f32:X, a struct as "
                                   "{ptr,i32:N}, or _ to skip it"});
  schema.add(
      p.compile.architecture,
      {.key = "architecture",
       .flag = "--arch",
       .label = "Architecture",
       .help = "The GPU to compile for, or to take a program's code for (default sm_90, or what PTX names)",
       .unset_label = "sm_90"});
  schema.add(p.compile.flags,
             {.key = "nvcc_flags",
              .flag = "--nvcc-flags",
              .label = "nvcc flags",
              .help = "Flags for compiling source, such as '-I include -DTILE=32 -std=c++20'",
              .unset_label = "-I include -DTILE=32"});
  schema.add(p.max_steps, {.key = "max_steps",
                           .flag = "--max-steps",
                           .help = "The budget past which blocks are sampled (default 2^29)",
                           .minimum = 0,
                           .maximum = 0x1p60});
  schema.add(p.access_offset, {.key = "access",
                               .flag = "--draw-access",
                               .help = "The byte offset of the access to draw (default the worst)",
                               .minimum = -1});
  schema.add(p.block_index, {.key = "draw_block",
                             .flag = "--draw-block",
                             .help = "The block to draw, counting x first",
                             .minimum = -1,
                             .maximum = 0x1p62});
  schema.add(p.warp, {.key = "draw_warp", .flag = "--draw-warp", .help = "The warp to draw", .minimum = -1});
  schema.add(p.iteration, {.key = "draw_iteration",
                           .flag = "--draw-iteration",
                           .help = "Which of that warp's executions to draw",
                           .minimum = -1});
  schema.add(p.measure,
             {.flag = "--measure", .help = "Time the worst pattern of each shared access on the GPU"});
  schema.set_version(4);
  return schema;
}

constinit const StudyView<AnalyzeParameters> kAnalyzeView{
    "Analyze", "analyze",
    "Count the bank conflicts and sectors of a kernel's launch by source line, and find the fix",
    [] { return AnalyzeParameters(); },
    [](const AnalyzeParameters& parameters, Backend& backend) {
      return AnalyzeStudy().run(parameters, backend);
    }};

}  // namespace lanescope
