// A value and its gradient. exp(800) overflows, but the compiled function does not.
#include <tenfold/tenfold.h>

#include <iostream>
#include <vector>

int main() {
  auto x = tenfold::vector("x", tenfold::float64);
  auto loss = sum(log(1 + exp(x))) / cast(x.shape(0), tenfold::float64);
  auto f = tenfold::function({x}, {loss, grad(loss, x)});
  std::vector<double> values{-1, 0, 800};
  auto out = f(values);
  std::cout << out[0].item<double>() << ' ' << out[1].data<double>()[2] << '\n';
}
