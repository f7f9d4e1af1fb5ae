// Rare functions, computed one element at a time on the host. Each takes its arguments in SciPy's
// order, gives SciPy's values at the edges of its domain, and never throws.
//
// These files include no graph header, since Boost.Math is slow to compile.
#pragma once

namespace tenfold::math::rare {

double gammaincinv(const double* a_p);
double gammainccinv(const double* a_q);
double betaincinv(const double* a_b_p);
double bessel_j(const double* order_x);
double bessel_i_scaled(const double* order_x);
double bessel_k_scaled(const double* order_x);
double hyp2f1(const double* a_b_c_z);

}  // namespace tenfold::math::rare
