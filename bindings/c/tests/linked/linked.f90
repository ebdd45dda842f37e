! Kernels from `fsspmdm emit`, with FSSPMDM_TARGET=portable.
program test_linked
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use fsspmdm
  implicit none
  procedure(fsspmdm_emitted), bind(C) :: product_linked, small_linked
  real(real64), parameter :: dense(2, 3) = reshape([1, 0, 0, -3, 2, 4], [2, 3])
  real(real64), parameter :: b(3, 2) = reshape([1, 2, 3, 4, 5, 6], [3, 2])
  real(real64) :: c(2, 2)
  type(fsspmdm_operator) :: a
  type(fsspmdm_handle) :: op
  type(fsspmdm_gemm) :: gemm
  integer(int64) :: linked, compiled

  call fsspmdm_link(product_linked)
  call fsspmdm_link(small_linked)
  call fsspmdm_shutdown()
  call fsspmdm_create(a, dense)
  call fsspmdm_create(op, a, real64, 2)
  call fsspmdm_execute(op, b, c)
  if (index(fsspmdm_plan(op), 'linked') /= 1 .or. .not. all(abs(c - matmul(dense, b)) <= 0)) error stop 'product'
  call fsspmdm_destroy(op)
  call fsspmdm_create(op, a, real64, 2, alpha=2.0_real64)
  if (index(fsspmdm_plan(op), 'portable') /= 1) error stop 'a kernel for another alpha was taken'
  call fsspmdm_dispatch(gemm, real64, 2, 2, 3)
  call fsspmdm_execute(gemm, -dense, b, c)
  if (.not. all(abs(c + matmul(dense, b)) <= 0)) error stop 'gemm'

  call fsspmdm_statistic(FSSPMDM_LINKED, linked)
  call fsspmdm_statistic(FSSPMDM_COMPILATIONS, compiled)
  if (linked /= 2 .or. compiled /= 1) error stop 'statistics'
  call fsspmdm_destroy(gemm)
  call fsspmdm_destroy(op)
  call fsspmdm_destroy(a)
end program
