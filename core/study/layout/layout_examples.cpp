#include "core/study/layout/layout_study.hpp"

namespace lanescope {

std::span<const LayoutExample> layout_examples() {
  static constexpr LayoutExample kExamples[] = {
      {"The 128-byte swizzle", "Sw<3,3,3> o _0 o (_8,_64):(_64,_1)"},
      {"A swizzle on bytes, as CuTe prints it", "Sw<2,4,3> o smem_ptr[16b](unset) o (_16,_32):(_32,_1)"},
      {"Shared memory from C++ source",
       "using Atom = decltype(composition(Swizzle<2,3,3>{}, Layout<Shape<_8,_32>, Stride<_32,_1>>{}));\n"
       "using Tile = decltype(tile_to_shape(Atom{}, Shape<_32,_64>{}));"},
      {"Dividing into tiles", "A = (8,12):(12,1)\nB = zipped_divide(A, (4,3))"},
      {"A composition with no answer", "composition((4,6,8):(2,3,5), 6:3)"},
      {"An Ampere MMA", "SM80_16x8x16_F32F16F16F32_TN"},
      {"ldmatrix for a tiled MMA",
       "mma = make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, Layout<Shape<_2,_1,_1>>{})\n"
       "copy = make_tiled_copy_A(Copy_Atom<SM75_U32x4_LDSM_N, half_t>{}, mma)"},
      {"A Triton register layout",
       "#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [2, 1], "
       "order = [1, 0]}>\n"
       "tensor<16x32xf16, #blocked>"},
      {"A coordinate tensor", "ArithTuple(_0,_0) o (_4,_8):(_1@0,_1@1)"},
      {"2^40 elements", "Sw<3,3,3> o (1048576,1048576):(1048576,1)"},
  };
  return kExamples;
}

}  // namespace lanescope
