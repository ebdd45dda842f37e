// Applies i times the conjugate transpose of a complex A to a vector of std::complex.
#include <fsspmdm.h>

#include <complex>
#include <iostream>
#include <stdexcept>
#include <vector>

using Vector = std::vector<std::complex<double>>;

static void check(fsspmdm_status status) {
  if (status != FSSPMDM_OK) throw std::runtime_error(fsspmdm_message());
}

int main() {
  const std::complex<float> values[] = {{1, 2}, {0, 1}, {0, 0}, {3, 0}};
  fsspmdm_operator *a, *adjoint;
  check(fsspmdm_operator_from_dense_complex_f32(&a, 2, 2, FSSPMDM_ROW_MAJOR, values, 0));
  check(fsspmdm_operator_adjoint(&adjoint, a));

  fsspmdm_options options = fsspmdm_default_options();
  options.alpha = 0;
  options.alpha_imaginary = 1;
  fsspmdm_handle *op;
  check(fsspmdm_create(&op, adjoint, FSSPMDM_COMPLEX_F64, 1, &options));
  fsspmdm_operator_destroy(a);
  fsspmdm_operator_destroy(adjoint);

  const Vector b{{1, 0}, {0, 1}};
  Vector c(2);
  check(fsspmdm_execute_complex_f64(op, b.data(), c.data()));
  fsspmdm_destroy(op);
  for (const auto &entry : c) std::cout << entry << '\n';
  return c == Vector{{2, 1}, {-2, 0}} ? 0 : 1;
}
