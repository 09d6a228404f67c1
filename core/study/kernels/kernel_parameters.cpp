#include "core/report/parameter_codec.hpp"
#include "core/study/kernels/kernel_lab.hpp"
#include "core/study/kernels/kernel_runs.hpp"
#include "core/study/kernels/kernel_study.hpp"

namespace lanescope {

ParameterSchema describe_parameters(KernelParameters& p) {
  ParameterSchema schema;
  schema.add(p.kernel, {.key = "kernel",
                        .flag = "--kernel",
                        .label = "Kernel",
                        .help = "A warp or block reduction, the vertical popcount, or FastDivmod",
                        .choices = get_names(kernels())});
  schema.add(p.step,
             {.key = "step", .flag = "--step", .help = "The step to report and to draw; -1 is the last"});
  schema.add(p.power, {.key = "power", .minimum = kSmallestRun, .maximum = kLargestRun});
  schema.add(p.words, {.key = "words",
                       .flag = "--words",
                       .label = "Words",
                       .help = "32-bit words, in decimal, 0x hexadecimal or 0b binary",
                       .unset_label = "0xdeadbeef 7 0b1011"});
  schema.add(p.values, {.key = "values",
                        .flag = "--values",
                        .label = "Values",
                        .help = "One number for each thread, up to 1,024",
                        .unset_label = "synthetic; or 1, 2.5, nan, …"});
  schema.add(p.op, {.key = "op",
                    .flag = "--op",
                    .label = "Operation",
                    .help = "The reduction. absmax is the largest magnitude, and NaN if any input is",
                    .choices = get_names(kReduceOps)});
  schema.add(p.type, {.key = "type",
                      .flag = "--type",
                      .label = "Type",
                      .help = "The type of the values",
                      .choices = get_names(kReduceTypes)});
  schema.add(p.threads, {.key = "threads",
                         .flag = "--threads",
                         .label = "Threads",
                         .help = "The number of synthetic values; 32 is one warp",
                         .minimum = 1,
                         .maximum = kMaxBlockThreads});
  constexpr int kLastWarp = kMaxBlockThreads / kWarpSize - 1;
  schema.add(p.warp, {.key = "warp",
                      .flag = "--warp",
                      .label = "Warp shown",
                      .help = "The warp whose lanes are drawn",
                      .minimum = 0,
                      .maximum = kLastWarp});
  schema.add(p.dividend, {.key = "dividend",
                          .flag = "--dividend",
                          .label = "Dividend",
                          .help = "FastDivmod's n",
                          .unset_label = "n"});
  schema.add(p.divisor, {.key = "divisor",
                         .flag = "--divisor",
                         .label = "Divisor",
                         .help = "FastDivmod's d",
                         .unset_label = "d"});
  return schema;
}

constinit const StudyView<KernelParameters> kKernelsView{
    "Kernels", "kernels", "Show one step of a reduction, the vertical popcount or FastDivmod",
    [] { return KernelParameters(); }, study_kernel};

}  // namespace lanescope
