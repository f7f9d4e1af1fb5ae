#include <atomic>
#include <cerrno>
#include <thread>

#include "tensors.h"

// A sanitizer has its own allocator.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(__GLIBC__) && !defined(SANITIZED) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define COUNTS_ALLOCATIONS
// Every allocation in the process, `new` included, goes through these.
namespace {
thread_local size_t allocations = 0;
}
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void* malloc(size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void* realloc(void* memory, size_t size) noexcept {
  return ++allocations, __libc_realloc(memory, size);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  *memory = aligned_alloc(alignment, size);
  return *memory ? 0 : ENOMEM;
}
}
#endif

namespace tenfold::testing {
namespace {

void in_threads(const std::function<void(int)>& work) {
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) threads.emplace_back(work, i);
  for (std::thread& thread : threads) thread.join();
}

TEST(Function, TakesMemoryInAnyForm) {
  const Tensor m = matrix("m"), scale = scalar("scale", float32);
  const Function f = function({m, scale}, {sum(m, 0) * scale});
  Doubles data{1, 2, 3, 4, 5, 6};
  EXPECT_TRUE(are_close(elements(f(Argument(data, {2, 3}), 2)[0]), {10, 14, 18}));
  const std::vector<int64_t> shape{3, 2}, strides{8, 24};
  EXPECT_TRUE(are_close(elements(f(ArrayView{data.data(), float64, shape, strides.data()}, 0.5)[0]),
                        {3, 7.5}));
  EXPECT_TRUE(are_close(elements(f(Array(float64, {0, 2}), true)[0]), {0, 0}));
}

TEST(Function, NamesMistakesAndCanBeCalledAgain) {
  const Tensor x = vector("x"), n = scalar("n", int8);
  const Function f = function({x, n}, {assert_op(x, x > 0, "x must be {positive}") * n, sum(x)});
  Doubles in{1, 2}, out(2), few(1);
  double total = 0;
  float narrow = 0;
  EXPECT_ERROR(f(in), "takes 2 inputs, but got 1");
  EXPECT_ERROR(f(std::vector{1.0F}, 1), "must be float64[?], but got float32");
  EXPECT_ERROR(f(in, 300), "must be int8");
  EXPECT_ERROR(f(in, 1.5), "must be int8");
  EXPECT_ERROR(f(Doubles{1, -1}, 1), "x must be {positive}");
  EXPECT_ERROR(f.call_into({in, 1}, {out}), "has 2 outputs, but got 1");
  EXPECT_ERROR(f.call_into({in, 1}, {few, total}), "output 0 is float64 of shape (2");
  EXPECT_ERROR(f.call_into({in, 1}, {out, narrow}), "its buffer is float32");
  EXPECT_ERROR(f.call_into({in, 1}, {out, out[1]}), "overlap");
  f.call_into({in, 3}, {out, total});
  EXPECT_EQ(out, (Doubles{3, 6}));
  EXPECT_EQ(total, 3);
  EXPECT_ERROR(function({n}, {x}), "not among the inputs");
  EXPECT_ERROR(function({x + 1}, {x}), "must be a variable");
}

TEST(Function, MayWriteOverItsInput) {
  const Tensor x = vector("x");
  Doubles data(100);
  data[0] = 1;
  function({x}, {flip(x)}).call_into({data}, {data});
  EXPECT_EQ(data[0], 0);
  EXPECT_EQ(data[99], 1);
}

TEST(Function, DoesNotRunAnUntakenBranch) {
  const Tensor x = vector("x");
  const Tensor y = ifelse(x.size() > 5, x[5] + assert_op(0.0, false, "never"), -1);
  EXPECT_EQ(function({x}, {y})(Doubles{1})[0].item<double>(), -1);
}

TEST(Function, UpdatesSharedValuesTogether) {
  const Shared a = shared(Doubles{1}, "a"), b = shared(Doubles{2, 3});
  const Tensor ok = scalar("ok", boolean);
  const Function swap = function({ok}, {sum(a)}, {{a, b}, {b, assert_op(a, ok, "refused")}});
  const Array before = a.get_value();
  EXPECT_EQ(swap(true)[0].item<double>(), 1);
  EXPECT_ERROR(swap(false), "refused");
  EXPECT_EQ(elements(a.get_value()), (Doubles{2, 3}));
  EXPECT_EQ(elements(b.get_value()), Doubles{1});
  EXPECT_EQ(elements(before), Doubles{1});
  a.set_value(Doubles(7));
  EXPECT_EQ(a.shape(0).eval().item<int64_t>(), 7);
  EXPECT_ERROR(a.set_value(1.0), "the shared value \"a\" is float64[?]");
  EXPECT_ERROR(function({}, {}, {{a, sum(a)}}), "must have rank 1");
  EXPECT_ERROR(function({}, {}, {{a, a}, {a, b}}), "updated twice");
  EXPECT_ERROR(function({a}, {a}), "cannot be an input");
}

TEST(Function, IsSafeInManyThreads) {
  const Tensor x = vector("x"), cost = sum(square(x));
  const Shared calls = shared(int64_t{0});
  const Function f = function({x}, {cost, grad(cost, x)});
  const Function count = function({}, {}, {{calls, calls + 1}});
  std::atomic<int> wrong = 0;
  in_threads([&](int thread) {
    const Function own = function({x}, {grad(cost * thread, x)});
    for (int i = 0; i < 500; ++i) {
      const Doubles data(1 + (i + thread) % 7, i);
      Doubles slopes(data.size());
      double value = 0;
      f.call_into({data}, {value, slopes});
      wrong += value != 1.0 * i * i * std::ssize(data) || slopes.back() != 2 * i;
      wrong += own(data)[0].data<double>()[0] != 2 * i * thread;
      count();
    }
  });
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(calls.get_value().item<int64_t>(), 2000);
}

#ifdef COUNTS_ALLOCATIONS
TEST(Function, WritesIntoBuffersWithoutAllocating) {
  const Tensor x = matrix("x"), rate = scalar("rate");
  const Shared w = shared(Doubles(20, 0.1));
  const auto step = [&](const Tensor& row, const Tensor& state) {
    return tanh(state + dot(row, w));
  };
  const Tensor cost = sum(scan(step, {.sequences = {x}, .outputs_info = {0.0}}).outputs[0]) +
                      sum(log(diag(cholesky(dot(x.T(), x) + eye(20))))) + sum(w[argsort(x[0])]);
  const Function f = function({x, rate}, {cost, grad(cost, x)}, {{w, w - rate * grad(cost, w)}});
  Doubles data(1000, 0.5), slopes(1000);
  double value = 0;
  const auto count_in_call = [&] {
    const size_t before = allocations;
    f.call_into({{data, {50, 20}}, 0.01}, {value, slopes});
    return allocations - before;
  };
  EXPECT_GT(count_in_call(), 0U);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(count_in_call(), 0U);
}
#endif

}  // namespace
}  // namespace tenfold::testing
