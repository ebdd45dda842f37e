! Applies a fixed operator, the derivative on three nodes, to the values in many elements.
program operator
  use, intrinsic :: iso_fortran_env, only: real64
  use fsspmdm
  implicit none
  integer, parameter :: elements = 1000
  real(real64), parameter :: x(3) = [-1, 0, 1]
  real(real64), parameter :: derivative(3, 3) = &
    reshape([-3, 4, -1, -1, 0, 1, 1, -4, 3], [3, 3], order=[2, 1]) / 2.0_real64
  real(real64) :: u(3, elements), du(3, elements), error
  type(fsspmdm_operator) :: a
  type(fsspmdm_handle) :: op
  integer :: e

  call fsspmdm_create(a, derivative)
  call fsspmdm_create(op, a, real64, n=elements)
  call fsspmdm_destroy(a)

  do e = 1, elements
    u(:, e) = x**2 + e * x
  end do
  call fsspmdm_execute(op, u, du)

  error = maxval([(abs(du(:, e) - (2 * x + e)), e = 1, elements)])
  print '(a)', fsspmdm_report(op)
  print '(a, es8.1)', 'largest error: ', error
  if (.not. error < 1e-10_real64) error stop 'wrong result'
  call fsspmdm_destroy(op)
end program
