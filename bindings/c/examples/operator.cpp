// Adds a sparse operator's product to C, with objects that free themselves and failures that throw.
#include <fsspmdm.h>

#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

static void check(fsspmdm_status status) {
  if (status != FSSPMDM_OK) throw std::runtime_error(fsspmdm_message());
}

template <typename T>
using Owned = std::unique_ptr<T, fsspmdm_status (*)(T *)>;

static Owned<fsspmdm_handle> compile_difference(int n) {
  const int32_t row_starts[] = {0, 2, 4}, columns[] = {0, 1, 1, 2};
  const float values[] = {-1, 1, -1, 1};
  fsspmdm_operator *a;
  check(fsspmdm_operator_from_csr_f32(&a, 2, 3, row_starts, columns, values, 0));
  const Owned<fsspmdm_operator> owner(a, fsspmdm_operator_destroy);

  fsspmdm_options options = fsspmdm_default_options();
  options.beta = 1;
  fsspmdm_handle *op;
  check(fsspmdm_create(&op, a, FSSPMDM_F32, n, &options));
  return {op, fsspmdm_destroy};
}

int main() {
  const auto op = compile_difference(2);
  const std::vector<float> b{1, 2, 4, 8, 16, 32};
  std::vector<float> c(4, 100);
  check(fsspmdm_execute_f32(op.get(), b.data(), c.data()));
  for (float entry : c) std::cout << entry << '\n';
  return c == std::vector<float>{103, 106, 112, 124} ? 0 : 1;
}
