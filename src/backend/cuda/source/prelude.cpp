#include "backend/cuda/source/prelude.h"

namespace tenfold::cuda {

// It includes no header, since NVRTC would need the toolkit's and take far longer. The tests define
// the first part, and CUDA's built-in functions, for the host.
const char* const kPrelude = R"cuda(
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

template <int N> struct Addresses { void* of[N]; };

#ifdef __CUDACC_RTC__
#define KERNEL(name, threads, resident, count) \
  extern "C" __global__ void __launch_bounds__(threads, resident) name(const Addresses<count> address)
extern __shared__ u64 block_memory[];
inline u16 to_half(f32 x) { u16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)); return h; }
inline u16 to_half(f64 x) { u16 h; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(h) : "d"(x)); return h; }
inline f32 from_half(u16 h) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)); return x; }
#endif

// ---- Numbers. Every operation is total, as on the CPU.

struct f16 {
  f16() = default;
  explicit f16(f32 x) : bits(to_half(x)) {}
  explicit f16(f64 x) : bits(to_half(x)) {}
  operator f32() const { return from_half(bits); }
  u16 bits;
};

/// Of unlike sizes, the low bytes.
template <class To, class From> inline To bits_as(From x) {
  To y = To();
  memcpy(&y, &x, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return y;
}

template <int Bytes> struct WordOfSize { typedef u32 Type; };
template <> struct WordOfSize<8> { typedef u64 Type; };
template <class T> using Word = typename WordOfSize<sizeof(T)>::Type;

/// The type to compute in, where integers wrap.
template <class T> inline Word<T> wide(T x) { return x; }
inline f32 wide(f16 x) { return x; }
inline f32 wide(f32 x) { return x; }
inline f64 wide(f64 x) { return x; }

struct Add { template <class T> static T of(T a, T b) { return T(wide(a) + wide(b)); } };
struct Mul { template <class T> static T of(T a, T b) { return T(wide(a) * wide(b)); } };
struct Min { template <class T> static T of(T a, T b) { return a < b || a != a ? a : b; } };
struct Max { template <class T> static T of(T a, T b) { return a > b || a != a ? a : b; } };
struct And { template <class T> static T of(T a, T b) { return a & b; } };
struct Or { template <class T> static T of(T a, T b) { return a | b; } };
struct Xor { template <class T> static T of(T a, T b) { return a ^ b; } };

template <class T> inline bool is_minus_one(T x) { return T(-1) < T(0) && x == T(-1); }
template <class T> inline T quotient(T a, T b) {
  return b == 0 ? T(0) : is_minus_one(b) ? T(0 - wide(a)) : T(a / b);
}
template <class T> inline T rest(T a, T b) { return b == 0 || is_minus_one(b) ? T(0) : T(a % b); }
template <class T> inline T shifted_left(T a, T b) {
  return u64(b) < 8 * sizeof(T) ? T(wide(a) << b) : T(0);
}
template <class T> inline T shifted_right(T a, T b) {
  return u64(b) < 8 * sizeof(T) ? T(a >> b) : a < 0 ? T(-1) : T(0);
}

inline i64 to_i64(f64 x) {
  return x >= 0x1p63 ? i64(~0ull >> 1) : x > -0x1p63 ? i64(x) : x != x ? 0 : i64(1ull << 63);
}
inline u64 to_u64(f64 x) { return x >= 0x1p64 ? ~0ull : x >= 0x1p63 ? u64(x) : u64(to_i64(x)); }

template <class T> __noinline__ T scale_far(T x, T n) {
  if (n - n == 0) return ldexp(x, n > 4000 ? 4000 : n < -4000 ? -4000 : int(n));
  return (x != x ? T(1) : x) * (n < 0 ? T(0) : n);
}
/// The sum leaves the biased exponent in the low bits, sooner than a conversion would.
inline f64 scale(f64 x, f64 n) {
  if (!(fabs(n) < 1022)) return scale_far(x, n);
  return x * bits_as<f64>(bits_as<u64>(n + (0x1p52 + 1023)) << 52);
}
inline f32 scale(f32 x, f32 n) {
  if (!(fabs(n) < 126)) return scale_far(x, n);
  return x * bits_as<f32>(bits_as<u32>(n + (0x1p23f + 127)) << 23);
}

// ---- Memory

/// Of memory that nothing writes during the launch, so the load can move.
template <class T> inline T read(const T* p) { return __ldg(p); }
inline f16 read(const f16* p) { return bits_as<f16>(__ldg(&p->bits)); }

template <class Op, class T> inline void update(T* p, T x) { *p = Op::of(*p, x); }

template <class Op, class T> inline void swap_in(T* p, T x) {
  typedef Word<T> W;
  const int place = sizeof(T) < 4 ? u64(p) & 3 : 0, shift = 8 * place;
  W* word = (W*)((char*)p - place);
  const W mask = ~W(0) >> 8 * (sizeof(W) - sizeof(T)) << shift;
  for (W seen = *(volatile W*)word, old;;) {
    old = seen;
    const W next = (old & ~mask) | bits_as<W>(Op::of(bits_as<T>(W(old >> shift)), x)) << shift;
    if (next == old || (seen = atomicCAS(word, old, next)) == old) return;
  }
}
template <class Op, class T> inline void atomic(Op, T* p, T x) { swap_in<Op>(p, x); }
inline void atomic(Add, f64* p, f64 x) { atomicAdd(p, x); }
inline void atomic(Add, i32* p, i32 x) { atomicAdd(p, x); }
inline void atomic(Add, i64* p, i64 x) { atomicAdd((u64*)p, u64(x)); }
inline void atomic(Max, i64* p, i64 x) { atomicMax(p, x); }
/// The instruction flushes subnormals, which only tiny terms can notice.
inline void atomic(Add, f32* p, f32 x) {
  if (fabs(x) < 0x1p-100f) swap_in<Add>(p, x); else atomicAdd(p, x);
}

struct alignas(16) Packet { u64 low, high; };

template <int Threads> inline void carry(void* to, const void* from, u32 begin, u32 end) {
  // Each load may cross the bus, so several are under way at once.
  for (u32 first = begin / 16 + threadIdx.x; first < end / 16; first += 4 * Threads) {
    Packet held[4];
#pragma unroll
    for (u32 k = 0; k < 4; ++k) {
      if (first + k * Threads < end / 16) held[k] = ((const Packet*)from)[first + k * Threads];
    }
#pragma unroll
    for (u32 k = 0; k < 4; ++k) {
      if (first + k * Threads < end / 16) ((Packet*)to)[first + k * Threads] = held[k];
    }
  }
}

// ---- Threads. All of a warp, or of a block, must call these together.

constexpr u32 kAllLanes = ~0u;
inline u32 lane() { return threadIdx.x % 32; }

template <class T> inline T from_lane(T x, u32 source) {
  return bits_as<T>(__shfl_sync(kAllLanes, bits_as<Word<T>>(x), source));
}

template <class Op, int First, int End, class T, int N> inline void fold_lanes(T (&x)[N]) {
#pragma unroll
  for (int offset = First; offset < End; offset *= 2) {
#pragma unroll
    for (int i = 0; i < N; ++i) x[i] = Op::of(x[i], from_lane(x[i], lane() ^ offset));
  }
}

/// Leaves N totals in the first thread of each team of neighbours. The scratch has 32 N elements.
template <class Op, int Team, class T, int N> inline void fold_team(T (&x)[N], void* scratch) {
  fold_lanes<Op, 1, (Team < 32 ? Team : 32)>(x);
  if constexpr (Team > 32) {
    T* parts = (T*)scratch + threadIdx.x / 32;
#pragma unroll
    for (int i = 0; i < N; ++i) if (lane() == 0) parts[32 * i] = x[i];
    __syncthreads();
    if (threadIdx.x % Team < 32) {
#pragma unroll
      for (int i = 0; i < N; ++i) x[i] = parts[32 * i + lane() % (Team / 32)];
      fold_lanes<Op, 1, Team / 32>(x);
    }
    __syncthreads();
  }
}

/// The same for teams whose threads are `Teams` apart. The scratch has an element for each thread.
template <class Op, int Teams, int Threads, class T, int N>
inline void fold_spread_team(T (&x)[N], void* scratch) {
  constexpr int kStride = Teams < 32 ? 32 : Teams;
  fold_lanes<Op, Teams, 32>(x);
  T* parts = (T*)scratch + threadIdx.x;
#pragma unroll
  for (int i = 0; i < (kStride < Threads ? N : 0); ++i) {
    *parts = x[i];
    __syncthreads();
    if (threadIdx.x < Teams) {
      for (int k = kStride; k < Threads; k += kStride) x[i] = Op::of(x[i], parts[k]);
    }
    __syncthreads();
  }
}

/// The lanes that have this one's offset. A negative offset means that a lane has nothing.
template <class Offset> inline u32 peers_at(Offset at) {
  const u32 peers = __match_any_sync(kAllLanes, at);
  return at < 0 ? 0 : peers;
}
inline bool leads(u32 peers) { return __ffs(peers) == lane() + 1; }

/// The peers' total, in their leader. Each round halves the lanes that hold a part.
template <class Op, class T> inline T fold_peers(u32 peers, T x) {
  u32 rank = __popc(peers & ((1u << lane()) - 1));
  for (u32 later = peers & ~((2u << lane()) - 1); __any_sync(kAllLanes, later); rank >>= 1) {
    const T next = from_lane(x, (__ffs(later) - 1) & 31);
    if (later) x = Op::of(x, next);
    later &= ~__ballot_sync(kAllLanes, rank & 1);
  }
  return x;
}

template <class Op, class T, class Offset> inline void end_run(T* target, Offset at, T total) {
  const u32 peers = peers_at(at);
  total = fold_peers<Op>(peers, total);
  if (leads(peers)) atomic(Op(), target + at, total);
}
)cuda";

}  // namespace tenfold::cuda
