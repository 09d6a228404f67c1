#include "core/compute/validate.hpp"
#include "tests/compute/backend_suite.hpp"

namespace lanescope::testing {
namespace {

/// Every lane takes every shuffle, as on the GPU.
template <class T, class Op>
T simulate_block(std::vector<T> lanes, Op op) {
  const int count = static_cast<int>(lanes.size());
  for (int distance = 1; distance < 32; distance *= 2) {
    for (int i = 0; i + distance < count; ++i) {
      if (i % 32 + distance < 32) lanes[i] = op(lanes[i], lanes[i + distance]);
    }
  }
  for (int warp = 32; warp < count; warp += 32) lanes[0] = op(lanes[0], lanes[warp]);
  return reduction_result(lanes[0]);
}

template <class T, class Op>
std::vector<T> simulate(const std::vector<T>& values, const ReduceRequest& request, Op op) {
  const bool whole = request.scope == ReduceScope::device;
  const std::size_t group = group_size(request);
  const std::size_t threads = whole ? kTileThreads : group;
  std::vector<T> results;
  for (std::size_t first = 0; first < values.size(); first += group) {
    std::vector<T> lanes;
    for (std::size_t i = 0; i < group && first + i < values.size(); ++i) {
      if (i < threads) {
        lanes.push_back(values[first + i]);
      } else {
        lanes[i % threads] = op(lanes[i % threads], values[first + i]);
      }
    }
    results.push_back(simulate_block(lanes, op));
  }
  return whole && results.size() > 1 ? simulate(results, request, op) : results;
}

template <class T>
T from_float(float value) {
  if constexpr (std::is_same_v<T, Half>) {
    return to_half(value);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(std::uint64_t{to_bits(value)} << 32 | to_bits(value));
  } else {
    return value / T{3};
  }
}

TEST_P(BackendTest, ReducesInCubsOrder) {
  using enum ReduceOp;
  using enum ReduceScope;
  for_all(400, [&] {
    const Scalar type = draw({Scalar::f32, Scalar::f16, Scalar::f64, Scalar::i32, Scalar::i64});
    const ReduceRequest request{draw({sum, sum, min, max, absmax}), draw({warp, block, device}),
                                draw({1, 32, 45, 100, 128, 256, 1024})};
    const std::vector<float> floats = draw_floats(draw(1, draw({40, 3000, 30'000})));
    with_reduce_types(type, request.op, [&]<class T>(T, auto op) {
      std::vector<T> values(floats.size());
      std::transform(floats.begin(), floats.end(), values.begin(), from_float<T>);
      const Matrix x{upload(values), type, 1, std::ssize(values)};
      if (backend->can_reduce(request)) {
        RC_ASSERT_SAME(backend->download_vector<T>(backend->reduce(x, request)),
                       simulate(values, request, op));
      } else {
        RC_ASSERT_THROWS_AS(backend->reduce(x, request), Error);
      }
    });
  });
}

TEST_P(BackendTest, JoinsNeighboursFirst) {
  // With distances 16, 8, … each 1 would be lost to the large value before it met the other.
  std::vector<float> values(32);
  values[0] = 0x1p24F;
  values[2] = values[3] = 1;
  const Buffer sum = backend->reduce({upload(values), Scalar::f32, 1, 32}, {.scope = ReduceScope::warp});
  EXPECT_THAT(backend->download_vector<float>(sum), ElementsAre(0x1p24F + 2));
}

}  // namespace
}  // namespace lanescope::testing
