! Compiled once for each real kind, WP. The data are small integers, so every result is exact.
program test_module
  use, intrinsic :: iso_fortran_env, only: int8, real32, real64
  use fsspmdm
  implicit none
  real(WP), parameter :: dense(2, 3) = reshape([1, 0, 0, -3, 2, 4], [2, 3])
  real(WP) :: b(3, 5, 4), c(2, 5, 4), stack(2, 3, 4), wide(5, 2)
  type(fsspmdm_operator) :: a
  type(fsspmdm_handle) :: op
  type(fsspmdm_gemm) :: gemm
  character(200) :: message
  integer(int8) :: bytes(3)
  integer :: stat, i
  logical :: found

  b = reshape([(mod(7 * i, 11) - 5, i = 1, size(b))], shape(b))
  stack = reshape([(mod(5 * i, 7) - 3, i = 1, size(stack))], shape(stack))

  call fsspmdm_create(a, dense)
  if (any(fsspmdm_shape(a) /= [2, 3])) error stop 'shape'
  call fsspmdm_create(op, a, WP, 5, alpha=2.0_real64, beta=1.0_real64, effort=FSSPMDM_ESTIMATE, updatable=.true.)
  call fsspmdm_destroy(a)
  c = 1
  call fsspmdm_execute_batch(op, b, c, parallel=.true.)
  do i = 1, 4
    call same('batch', c(:, :, i), 2 * matmul(dense, b(:, :, i)) + 1)
  end do
  call fsspmdm_create(a, 2, 3, [1, 3, 5], [3, 1, 2, 3], real([4, 2, -6, 8], WP))
  call fsspmdm_update(op, a)
  c = 0
  call fsspmdm_execute(op, b(:, :, 1), c(:, :, 1), stat=stat)
  if (stat /= FSSPMDM_OK) error stop 'stat'
  if (len(fsspmdm_report(op)) == 0) error stop 'report'
  call same('update', c(:, :, 1), 4 * matmul(dense, b(:, :, 1)))

  call fsspmdm_execute(op, b(:, :4, 1), c(:, :, 1), stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'b has shape (3, 4), but must have (3, 5)')
  call fsspmdm_execute_batch(op, b, c(:, :, :3), stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'c has shape (2, 5, 3), but must have (2, 5, 4)')
  call fsspmdm_destroy(op)
  call fsspmdm_destroy(op)
  call fsspmdm_execute(op, b(:, :, 1), c(:, :, 1), stat=stat, errmsg=message)
  call refused(FSSPMDM_WRONG_OBJECT, 'NULL')

  call fsspmdm_create(op, a, WP, effort=FSSPMDM_ESTIMATE)
  call fsspmdm_execute(op, b(:, 2, :), c(:, 3, :))
  call same('sections', c(:, 3, :), 2 * matmul(dense, b(:, 2, :)))
  call fsspmdm_destroy(op)
  call fsspmdm_create(op, a, WP, 5, transposed=.true., plain_summation=.true.)
  call fsspmdm_execute(op, transpose(b(:, :, 2)), wide, parallel=.true.)
  call same('transposed', transpose(wide), 2 * matmul(dense, b(:, :, 2)))
  call fsspmdm_destroy(op)
  call fsspmdm_create(op, a, real32 + real64 - WP, 5)
  call fsspmdm_execute(op, b(:, :, 1), c(:, :, 1), stat=stat, errmsg=message)
  call refused(FSSPMDM_WRONG_OBJECT, 'handle')
  call fsspmdm_destroy(op)
  call fsspmdm_create(op, a, 3, stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'kind')
  call fsspmdm_destroy(a)
  call fsspmdm_create(a, 2, 3, [1, 3, 5], [3, 1, 2], real([4, 2, -6, 8], WP), stat, message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'shorter')
  call fsspmdm_create(a, 'missing.mtx  ', stat, message)
  call refused(FSSPMDM_IO, 'missing.mtx:')

  call fsspmdm_dispatch(gemm, WP, 2, 5, 3)
  call fsspmdm_execute(gemm, dense, b(:, :, 3), c(:, :, 1))
  call same('gemm', c(:, :, 1), matmul(dense, b(:, :, 3)))
  call fsspmdm_execute_batch(gemm, stack(:, :, 4:1:-1), b(:, :, 2), c)
  do i = 1, 4
    call same('gemm batch', c(:, :, i), matmul(stack(:, :, 5 - i), b(:, :, 2)))
  end do
  call fsspmdm_execute_reduce(gemm, stack(:, :, ::3), b(:, :, ::2), c(:, :, 1))
  call same('reduce', c(:, :, 1), matmul(stack(:, :, 1), b(:, :, 1)) + matmul(stack(:, :, 4), b(:, :, 3)))
  call fsspmdm_execute_reduce(gemm, stack(:, :, :2), b, c(:, :, 1), stat, message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'a has shape (2, 3, 2), but must have (2, 3, 4)')
  call fsspmdm_execute_batch(gemm, dense(:, 1), b, c, stat, message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'a has shape (2), but must have (2, 3)')
  call fsspmdm_destroy(gemm)
  call fsspmdm_dispatch(gemm, WP, 2, 5, 3, alpha=-1.0_real64, transpose_a=.true.)
  call fsspmdm_execute(gemm, transpose(dense), b(:, :, 1), c(:, :, 1))
  call same('transposed gemm', c(:, :, 1), -matmul(dense, b(:, :, 1)))
  call fsspmdm_destroy(gemm)

  call fsspmdm_register('mine  ', int([1, 2, 3], int8))
  call fsspmdm_lookup('mine', bytes, found)
  if (.not. found .or. any(bytes /= [1, 2, 3])) error stop 'lookup'
  call fsspmdm_register('mine', bytes, stat, message)
  call refused(FSSPMDM_NOT_REGISTERED, 'already')
  call fsspmdm_release('mine')
  call fsspmdm_lookup('mine', bytes, found)
  if (found .or. fsspmdm_key('a', [1, 2]) == fsspmdm_key('a', [1, 3])) error stop 'keys'

contains

  subroutine same(what, result, expected)
    character(*), intent(in) :: what
    real(WP), intent(in) :: result(:, :), expected(:, :)
    if (.not. all(abs(result - expected) <= 0)) error stop what
  end subroutine

  subroutine refused(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words
    if (stat /= status .or. index(message, words) == 0) error stop 'expected "' // words // '", not: ' // message
  end subroutine

end program
