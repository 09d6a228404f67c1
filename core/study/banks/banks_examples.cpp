#include "core/study/banks/banks_study.hpp"

namespace lanescope {

std::span<const BanksExample> banks_examples() {
  static const BanksExample kExamples[] = {
      {"transpose",
       "Transpose",
       "A warp writes a row and reads a column. A row is 128 bytes, so a whole column lies in one bank and "
       "the "
       "read takes 32 wavefronts. Padding each row by one element is the classic fix; Solve also finds a "
       "swizzle "
       "that needs no extra memory.",
       {.text = "(32,32):(32,1)", .element_type = "f32", .accesses = {"st.b32=row", "ld.b32=column"}}},
      {"ampere-gemm",
       "Ampere GEMM tile",
       "cp.async writes whole rows and is conflict-free as it is. ldmatrix reads 16 bytes from each of 8 "
       "rows, and "
       "those all start in bank 0. The fix must move 16-byte chunks whole, which is why M is 3 in Sw<3,3,3>.",
       {.text = "(128,64):(64,1)",
        .element_type = "f16",
        .accesses = {"cp.async.16=make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEALWAYS<uint128_t>, half_t>{}, "
                     "(16,8):(8,1), (1,8))",
                     "ldmatrix.x4=operand_a(make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, (2,2,1)))"}}},
      {"hopper-128",
       "Hopper 128-byte tile",
       "The layout that TMA writes in its 128-byte mode. Its swizzle is Sw<3,4,3> on bytes, which is "
       "Sw<3,3,3> on "
       "these elements, and the 256-byte rows are cut into two slabs. Reading wgmma's A operand into "
       "registers from "
       "it has no conflict: each row of a matrix has another colour.",
       {.text = "tile_to_shape(GMMA::Layout_K_SW128_Atom<bfloat16_t>{}, (64,128))",
        .element_type = "bf16",
        .accesses =
            {"st.b128",
             "ldmatrix.x4=operand_a(SM90_64x64x16_F32BF16BF16_RS<GMMA::Major::K, GMMA::Major::K>{})"}}},
      {"attention",
       "Attention V tile",
       "V is stored with the head dimension contiguous and read with ldmatrix.trans. The swizzle was copied "
       "from a "
       "tile with 128-byte rows; these rows are 256 bytes, so it sees only two bits of the row and a 2-way "
       "conflict "
       "remains. Solve offers a larger shift, or 128-byte slabs that TMA can also write.",
       {.text = "Sw<3,3,3> o (128,64):(1,128)",
        .element_type = "f16",
        .accesses = {"cp.async.16",
                     "ldmatrix.x4.trans=operand_b(make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, (4,1,1), "
                     "(64,16,16)))"}}},
      {"epilogue",
       "Epilogue with stmatrix",
       "Accumulators, converted to f16, go to shared memory with stmatrix and leave as 16-byte vectors. Here "
       "the "
       "write conflicts and the read does not. Rows are 64 bytes, so two fit in the banks at once: the "
       "conflict is "
       "4-way, and the 64-byte swizzle is enough.",
       {.text = "(64,32):(32,1)",
        .element_type = "f16",
        .accesses =
            {"stmatrix.x4=operand_c(make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, (4,1,1), (64,16,16)))",
             "ld.b128"}}},
  };
  return kExamples;
}

}  // namespace lanescope
