! Interpolates a batch of square elements along both axes, V = P U P^T. The two kernels that this takes are
! dispatched once for each pair of sizes, and from then on found with one look-up in the registry.
program bundle
  use, intrinsic :: iso_fortran_env, only: real64
  use fsspmdm
  implicit none
  integer, parameter :: coarse = 5, fine = 8, elements = 200
  real(real64) :: p(fine, coarse), u(coarse, coarse, elements), v(fine, fine, elements)
  type(fsspmdm_gemm) :: kernels(2)
  integer :: step, e, bundles_made = 0

  call random_number(p)
  do step = 1, 3
    call random_number(u)
    call interpolate(p, u, v)
    do e = 1, elements
      if (.not. all(abs(v(:, :, e) - matmul(matmul(p, u(:, :, e)), transpose(p))) < 1e-12_real64)) then
        error stop 'wrong result'
      end if
    end do
  end do
  if (bundles_made /= 1) error stop 'the bundle was not found again'
  print '(a, i0, a)', 'interpolated ', elements, ' elements three times with one bundle'

  kernels = kernels_for(fine, coarse)
  call fsspmdm_release(fsspmdm_key('interpolate', [fine, coarse]))
  call fsspmdm_destroy(kernels(1))
  call fsspmdm_destroy(kernels(2))

contains

  function kernels_for(m, k) result(pair)
    integer, intent(in) :: m, k
    type(fsspmdm_gemm) :: pair(2)
    logical :: found
    call fsspmdm_lookup(fsspmdm_key('interpolate', [m, k]), pair, found)
    if (found) return
    call fsspmdm_dispatch(pair(1), real64, m, k, k)
    call fsspmdm_dispatch(pair(2), real64, m, m, k, transpose_b=.true.)
    call fsspmdm_register(fsspmdm_key('interpolate', [m, k]), pair)
    bundles_made = bundles_made + 1
  end function

  subroutine interpolate(p, u, v)
    real(real64), intent(in), contiguous :: p(:, :), u(:, :, :)
    real(real64), intent(out), contiguous :: v(:, :, :)
    real(real64) :: half(size(p, 1), size(p, 2), size(u, 3))
    type(fsspmdm_gemm) :: pair(2)
    pair = kernels_for(size(p, 1), size(p, 2))
    call fsspmdm_execute_batch(pair(1), p, u, half)
    call fsspmdm_execute_batch(pair(2), half, p, v)
  end subroutine

end program
