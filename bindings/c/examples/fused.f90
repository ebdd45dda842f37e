! Steps heat along many short rods with one fused kernel: two products and the pointwise work between them.
program fused
  use, intrinsic :: iso_fortran_env, only: real64
  use fsspmdm
  implicit none
  integer, parameter :: n = 8, blocks = 100
  real(real64), parameter :: differences(2, 3) = reshape([-1, 1, 0, 0, -1, 1], [2, 3], order=[2, 1])
  character(*), parameter :: text = 'argument u 3; argument conductance 2; number dt;' // &
    'update u = u - dt * (D.T @ (conductance * (D @ u)))'
  ! With the rods along the first dimension, the blocks are row-major, which is the fast layout.
  real(real64), allocatable, target :: u(:, :, :), conductance(:, :, :)
  type(fsspmdm_operator) :: d
  type(fsspmdm_fused) :: step
  integer :: time

  call fsspmdm_create(d, differences)
  call fsspmdm_create(step, real64, n, text, names=['D'], matrices=[d], blocks=blocks)
  call fsspmdm_destroy(d)

  ! Each rod's first node is hot. The heat spreads until every node has a third of it.
  allocate (u(n, 3, blocks), source=0.0_real64)
  allocate (conductance(n, 2, blocks), source=1.5_real64)
  u(:, 1, :) = 3
  do time = 1, 100
    call fsspmdm_execute(step, [fsspmdm_array(conductance)], [fsspmdm_array(u)], numbers=[0.25_real64])
  end do

  print '(a)', fsspmdm_report(step)
  if (.not. all(abs(u - 1) < 1e-9_real64)) error stop 'wrong result'
  call fsspmdm_destroy(step)
end program
