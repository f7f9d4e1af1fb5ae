// Fourier transforms of any length in O(n log n), computed in double precision. Lengths with no
// prime factor above 7 use Stockham's passes, and the others Bluestein's chirp.
#include <list>
#include <numbers>
#include <vector>

#include "host/matrices.h"
#include "host/simd/vector_kernels.h"

namespace tenfold::host {
namespace {

using Complex = std::complex<double>;
using ir::Transform;

/// exp(-2 pi i k / n). The angle is first brought within an eighth of a turn, exactly.
Complex root_of_unity(int64_t k, int64_t n) {
  const int64_t quarters = (8 * k + n) / (2 * n);
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(4 * k - quarters * n) / static_cast<double>(n);
  Complex root(std::cos(angle), -std::sin(angle));
  for (int64_t turn = 0; turn < quarters; ++turn) root = {root.imag(), -root.real()};
  return root;
}

/// Without the operator's costly care for infinities.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Complex get(SplitComplex x, int64_t k) { return {x.real[k], x.imag[k]}; }
void put(SplitComplex x, int64_t k, Complex value) {
  x.real[k] = value.real();
  x.imag[k] = value.imag();
}
/// With the parts exchanged before and after, a forward transform is a backward one.
SplitComplex exchanged(SplitComplex x) { return {x.imag, x.real}; }

SplitComplex take_split(Scratch& scratch, int64_t n) {
  return {scratch.take<double>(n), scratch.take<double>(n)};
}

/// Empty if n has another factor.
std::vector<int> radices_of(int64_t n) {
  std::vector<int> radices;
  for (const int radix : {4, 2, 3, 5, 7}) {
    for (; n % radix == 0; n /= radix) radices.push_back(radix);
  }
  return n == 1 ? radices : std::vector<int>();
}

/// The forward complex transform of one length.
class Plan {
 public:
  explicit Plan(int64_t n) : n_(n), padded_(n), radices_(radices_of(n)) {
    if (radices_.empty() && n > 1) {
      for (padded_ = (2 * n + 14) / 16 * 16; radices_of(padded_).empty();) padded_ += 16;
      radices_ = radices_of(padded_);
    }
    int64_t length = padded_;
    for (const int radix : radices_) {
      for (int64_t p = 0; p < length / radix; ++p) {
        for (int k = 1; k < radix; ++k) twiddles_.push_back(root_of_unity(p * k, length));
      }
      length /= radix;
    }
    if (padded_ != n_) prepare_chirp();
  }

  /// The plans of the last few lengths are kept.
  static Plan& of(int64_t n) {
    thread_local std::list<Plan> recent;
    auto found = std::ranges::find(recent, n, &Plan::n_);
    if (found == recent.end()) found = recent.emplace(recent.begin(), n);
    recent.splice(recent.begin(), recent, found);
    if (recent.size() > 8) recent.pop_back();
    return recent.front();
  }

  /// The length that `run` needs of its arguments.
  int64_t room() const { return padded_; }

  /// Overwrites both arguments, and returns the one that holds the transform of x.
  SplitComplex run(SplitComplex x, SplitComplex spare) const {
    if (padded_ == n_) return run_passes(x, spare);
    for (int64_t k = 0; k < padded_; ++k) put(x, k, k < n_ ? times(get(x, k), chirp_[k]) : 0);
    if (run_passes(x, spare).real != x.real) std::swap(x, spare);
    for (int64_t k = 0; k < padded_; ++k) put(x, k, times(get(x, k), chirp_spectrum_[k]));
    x = exchanged(run_passes(exchanged(x), exchanged(spare)));
    for (int64_t k = 0; k < n_; ++k) put(x, k, times(get(x, k), chirp_[k]));
    return x;
  }

  /// The first n + 1 roots for twice the length, which turn this transform into a real one.
  const std::vector<Complex>& half_roots() {
    for (auto k = std::ssize(half_roots_); k <= n_; ++k) {
      half_roots_.push_back(root_of_unity(k, 2 * n_));
    }
    return half_roots_;
  }

 private:
  SplitComplex run_passes(SplitComplex x, SplitComplex spare) const {
    const Complex* twiddles = twiddles_.data();
    int64_t count = padded_, width = 1;
    for (const int radix : radices_) {
      count /= radix;
      fourier_pass(radix, count, width, reinterpret_cast<const double*>(twiddles), x, spare);
      twiddles += count * (radix - 1);
      width *= radix;
      std::swap(x, spare);
    }
    return x;
  }

  void prepare_chirp() {
    Scratch scratch;
    SplitComplex x = take_split(scratch, padded_);
    for (int64_t k = 0; k < padded_; ++k) put(x, k, 0);
    for (int64_t k = 0, square = 0; k < n_; square = (square + 2 * k++ + 1) % (2 * n_)) {
      chirp_.push_back(root_of_unity(square, 2 * n_));
      put(x, k, std::conj(chirp_[k]));
      put(x, (padded_ - k) % padded_, std::conj(chirp_[k]));
    }
    x = run_passes(x, take_split(scratch, padded_));
    for (int64_t k = 0; k < padded_; ++k) {
      chirp_spectrum_.push_back(get(x, k) / static_cast<double>(padded_));
    }
  }

  int64_t n_;
  int64_t padded_;
  std::vector<int> radices_;
  std::vector<Complex> twiddles_, chirp_, chirp_spectrum_, half_roots_;
};

/// Transforms of one length. An even number of real terms go as half as many complex ones.
template <class Real>
class Transformer {
 public:
  using Term = std::complex<Real>;

  Transformer(Scratch& scratch, int64_t n, bool is_real)
      : n_(n),
        halves_(is_real && n % 2 == 0),
        plan_(Plan::of(halves_ ? n / 2 : n)),
        roots_(halves_ ? plan_.half_roots().data() : nullptr),
        x_(take_split(scratch, plan_.room())),
        spare_(take_split(scratch, plan_.room())) {}

  void complex(const Term* source, Term* target, bool is_forward) const {
    for (int64_t k = 0; k < n_; ++k) put(x_, k, source[k]);
    const SplitComplex y = is_forward ? forward() : backward();
    for (int64_t k = 0; k < n_; ++k) target[k] = Term(get(y, k));
  }

  void from_real(const Real* source, Term* target) const {
    const int64_t half = n_ / 2;
    if (!halves_) {
      for (int64_t k = 0; k < n_; ++k) put(x_, k, source[k]);
      const SplitComplex y = forward();
      for (int64_t k = 0; k <= half; ++k) target[k] = Term(get(y, k));
      return target[0].imag(0);
    }
    for (int64_t k = 0; k < half; ++k) put(x_, k, {source[2 * k], source[2 * k + 1]});
    const SplitComplex y = forward();
    target[0] = static_cast<Real>(y.real[0] + y.imag[0]);
    target[half] = static_cast<Real>(y.real[0] - y.imag[0]);
    for (int64_t k = 1; k <= half / 2; ++k) {
      const Complex near = 0.5 * get(y, k), far = 0.5 * std::conj(get(y, half - k));
      const Complex even = near + far,
                    odd = times(near - far, {roots_[k].imag(), -roots_[k].real()});
      target[k] = Term(even + odd);
      target[half - k] = Term(std::conj(even - odd));
    }
  }

  void to_real(const Term* source, Real* target) const {
    const int64_t half = n_ / 2;
    if (!halves_) {
      put(x_, 0, source[0].real());
      for (int64_t k = 1; k <= half; ++k) put(x_, k, source[k]), put(x_, n_ - k, conj(source[k]));
      return void(std::copy_n(backward().real, n_, target));
    }
    const double first = source[0].real(), last = source[half].real();
    put(x_, 0, {first + last, first - last});
    for (int64_t k = 1; k <= half / 2; ++k) {
      const Complex near = source[k], far = std::conj(source[half - k]);
      const Complex even = near + far,
                    odd = times(near - far, {roots_[k].imag(), roots_[k].real()});
      put(x_, k, even + odd);
      put(x_, half - k, std::conj(even - odd));
    }
    const SplitComplex y = backward();
    for (int64_t k = 0; k < half; ++k) {
      target[2 * k] = static_cast<Real>(y.real[k]);
      target[2 * k + 1] = static_cast<Real>(y.imag[k]);
    }
  }

 private:
  SplitComplex forward() const { return plan_.run(x_, spare_); }
  SplitComplex backward() const { return exchanged(plan_.run(exchanged(x_), exchanged(spare_))); }

  int64_t n_;
  bool halves_;
  Plan& plan_;
  const Complex* roots_;
  SplitComplex x_, spare_;
};

template <class T>
void transform_rows(const Matrices<T>& x, Transform transform, ir::Results& results) {
  const bool to_real = transform > Transform::FromReal;
  const int64_t n = to_real ? 2 * x.rows - (transform == Transform::ToEvenReal ? 2 : 1) : x.rows;
  if (n < 1) fail(ErrorKind::Value, "fft: invalid number of data points ({})", n);
  Scratch scratch;
  const Transformer<RealOf<T>> transformer(scratch, n, kIsReal<T> || to_real);
  if constexpr (kIsReal<T>) {
    const auto y = x.template allocate<ComplexOf<T>>(results, 0, {n / 2 + 1});
    for (int64_t i = 0; i < x.count; ++i) transformer.from_real(x[i], y[i]);
  } else if (to_real) {
    const auto y = x.template allocate<RealOf<T>>(results, 0, {n});
    for (int64_t i = 0; i < x.count; ++i) transformer.to_real(x[i], y[i]);
  } else {
    const auto y = x.allocate(results, 0, {n});
    for (int64_t i = 0; i < x.count; ++i) {
      transformer.complex(x[i], y[i], transform == Transform::Forward);
    }
  }
}

}  // namespace

RoutinePointer fft_routine(Transform transform) {
  const std::string name = text("fft {}", static_cast<int>(transform));
  return make_routine(name, [=](Inputs inputs, ir::Results& results) {
    visit_blas_type(inputs[0].dtype, [&]<class T>(T) {
      transform_rows(Matrices<T>(inputs[0], 1), transform, results);
    });
  });
}

}  // namespace tenfold::host
