! Fused kernels, compiled once for each real kind, WP. The data are small integers, so every result is exact.
program test_fused
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use fsspmdm
  implicit none
  real(WP), parameter :: dense(2, 3) = reshape([1, 0, 0, -3, 2, 4], [2, 3])
  character(*), parameter :: text = 'argument u 3; number dt; result w = dt * (Long @ u) + A @ u'
  real(WP), target :: u(0:4, 3, 4), w(5, 2, 4), wide(7, 2, 4), by_element(3, 5), w_by_element(2, 5)
  real(merge(real32, real64, WP == real64)), target :: other_kind(5, 3)
  real(WP) :: expected(5, 2, 4)
  type(fsspmdm_operator) :: a
  type(fsspmdm_fused) :: kernel
  type(fsspmdm_wisdom) :: wisdom
  character(200) :: message
  integer :: stat, i, unit

  u = reshape([(mod(7 * i, 11) - 5, i = 1, size(u))], shape(u))
  do i = 1, 4
    expected(:, :, i) = 3 * matmul(u(:, :, i), transpose(dense))
  end do
  call fsspmdm_create(a, dense)
  call fsspmdm_create(kernel, WP, 5, text, names=['A   ', 'Long'], matrices=[a, a], effort=FSSPMDM_ESTIMATE)
  call fsspmdm_execute(kernel, [fsspmdm_array(u)], [fsspmdm_array(w)], [2.0_real64], parallel=.true.)
  if (.not. all(abs(w - expected) <= 0)) error stop 'blocks'
  wide = 99
  call fsspmdm_execute(kernel, [fsspmdm_array(u)], [fsspmdm_array(wide(2:6, :, :))], [2.0_real64])
  if (.not. (all(abs(wide(2:6, :, :) - expected) <= 0) .and. all(wide(1:7:6, :, :) > 98))) error stop 'section'
  if (index(fsspmdm_report(kernel), 'Candidates') == 0) error stop 'report'

  call refused(fsspmdm_array(u(:, :2, :)), fsspmdm_array(w), FSSPMDM_INVALID_ARGUMENT, 'u: each block')
  call refused(fsspmdm_array(u(:, :, :2)), fsspmdm_array(w), FSSPMDM_INVALID_ARGUMENT, 'number of blocks')
  call refused(fsspmdm_array(u(4:0:-1, :, :)), fsspmdm_array(w), FSSPMDM_INVALID_ARGUMENT, 'negative')
  call refused(fsspmdm_array(u), fsspmdm_array(u(:, :2, :)), FSSPMDM_OVERLAP, '`update`')
  call refused(fsspmdm_array(other_kind), fsspmdm_array(w), FSSPMDM_WRONG_OBJECT, 'kind')
  call fsspmdm_destroy(kernel)
  call refused(fsspmdm_array(u), fsspmdm_array(w), FSSPMDM_WRONG_OBJECT, 'NULL')
  if (.not. all(abs(w - expected) <= 0)) error stop 'a refused call wrote'

  open (newunit=unit, file='fortran.graph', status='replace')
  write (unit, '(a)') 'ARGUMENT u 3', 'RESULT w = 3.0D0 * (A @ u)'
  close (unit)
  call fsspmdm_create(kernel, WP, 5, path='fortran.graph', names=['A'], matrices=[a], element_major=.true.)
  by_element = transpose(u(:, :, 1))
  call fsspmdm_execute(kernel, [fsspmdm_array(by_element)], [fsspmdm_array(w_by_element)])
  if (.not. all(abs(transpose(w_by_element) - expected(:, :, 1)) <= 0)) error stop 'element-major'
  call fsspmdm_destroy(kernel)

  call fsspmdm_create(kernel, WP, 5, 'argument q 2; update q = -q')
  call fsspmdm_execute(kernel, results=[fsspmdm_array(w)])
  if (.not. all(abs(w + expected) <= 0)) error stop 'update'
  call fsspmdm_destroy(kernel)

  call fsspmdm_create(wisdom)
  do i = 1, 2
    call fsspmdm_create(kernel, WP, 5, 'argument q 2; update q = -q', blocks=4, wisdom=wisdom)
    if ((index(fsspmdm_report(kernel), 'wisdom') > 0) .neqv. i == 2) error stop 'wisdom'
    call fsspmdm_destroy(kernel)
  end do
  call fsspmdm_destroy(wisdom)
  call fsspmdm_create(kernel, WP, 5, 'argument q 2; update q = -q', target='portable', plan='portable nc=48')
  if (fsspmdm_target(kernel) /= 'portable') error stop 'target'
  if (index(fsspmdm_plan(kernel), 'nc=48') == 0) error stop 'plan'
  call fsspmdm_execute(kernel, results=[fsspmdm_array(w)])
  if (.not. all(abs(w - expected) <= 0)) error stop 'forced plan'
  call fsspmdm_destroy(kernel)

  call fsspmdm_create(kernel, WP, 5, text, stat=stat, errmsg=message)
  if (stat /= FSSPMDM_FORMAT .or. index(message, 'line 1: Long is neither') == 0) error stop 'unknown name'
  call fsspmdm_create(kernel, WP, 5, text, matrices=[a], stat=stat)
  if (stat /= FSSPMDM_INVALID_ARGUMENT) error stop 'a matrix with no name'
  call fsspmdm_destroy(a)

contains

  subroutine refused(argument, output, kind, words)
    type(fsspmdm_array), intent(in) :: argument, output
    integer, intent(in) :: kind
    character(*), intent(in) :: words
    call fsspmdm_execute(kernel, [argument], [output], [1.0_real64], stat=stat, errmsg=message)
    if (stat /= kind .or. index(message, words) == 0) error stop 'not refused: ' // words // ': ' // trim(message)
  end subroutine

end program
