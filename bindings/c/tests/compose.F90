! Operators made of others, products from the right, and vectors. Compiled once for each real kind, WP.
program test_compose
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use fsspmdm
  implicit none
  real(WP), parameter :: dense(2, 2) = reshape([1, 0, 2, 3], [2, 2])
  real(WP) :: b(3, 2), c(3, 2), x(2), y(2)
  type(fsspmdm_operator) :: a, row, identity, new, never_created
  type(fsspmdm_handle) :: op
  character(200) :: message
  integer :: stat, i

  call fsspmdm_from_entries(a, 2, 2, [2, 1, 1, 2], [2, 2, 1, 2], real([1, 2, 1, 2], real64))
  call fsspmdm_create(row, reshape(real([1, -1], WP), [1, 2]))
  call fsspmdm_identity(identity, 2)
  call fsspmdm_scale(new, a, -2.0_real64)
  call check_new('scale', 2, [-2, -4, 0, -6])
  call fsspmdm_product(new, [a, identity, a])
  call check_new('product', 2, [1, 8, 0, 9])
  call fsspmdm_kron(new, [row, a])
  call check_new('kron', 2, [1, 2, -1, -2, 0, 3, 0, -3])
  call fsspmdm_sum(new, [a, identity, a])
  call check_new('sum', 2, [3, 4, 0, 7])
  call fsspmdm_vstack(new, [row, a])
  call check_new('vstack', 3, [1, -1, 1, 2, 0, 3])
  call fsspmdm_hstack(new, [a, identity])
  call check_new('hstack', 2, [1, 2, 1, 0, 0, 3, 0, 1])
  call fsspmdm_block_diagonal(new, [row, a])
  call check_new('block_diagonal', 3, [1, -1, 0, 0, 0, 0, 1, 2, 0, 0, 0, 3])
  call fsspmdm_product(new, [a, row], stat, message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'a factor of the product')
  call fsspmdm_sum(new, [a, never_created], stat, message)
  call refused(FSSPMDM_WRONG_OBJECT, 'NULL')
  call fsspmdm_from_entries(new, 2, 2, [1], [1, 2], [1.0_real64], stat, message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'columns has shape (2), but must have (1)')

  b = reshape([(i, i = 1, 6)], shape(b))
  call fsspmdm_transpose(new, a)
  call fsspmdm_create(op, new, WP, transposed=.true.)
  call fsspmdm_execute(op, b, c)
  if (.not. all(abs(c - matmul(b, dense)) <= 0)) error stop 'from the right'
  c = 0
  call fsspmdm_execute(op, b(2, :), c(3, :))
  if (.not. all(abs(c(3, :) - matmul(b(2, :), dense)) <= 0) .or. any(abs(c(:2, :)) > 0)) error stop 'strided vectors'
  call fsspmdm_destroy(op)

  x = [5, 7]
  call fsspmdm_create(op, a, WP, 1, updatable=.true.)
  call fsspmdm_execute(op, x, y)
  if (.not. all(abs(y - matmul(dense, x)) <= 0)) error stop 'vectors'
  call fsspmdm_update(op, real([10, 0, -1], WP))
  call fsspmdm_execute(op, x, y)
  if (.not. all(abs(y - [50, -7]) <= 0)) error stop 'new values'
  call fsspmdm_update(op, x, stat, message)
  call refused(FSSPMDM_INVALID_ARGUMENT, '2 new values, but A stores 3')
  call fsspmdm_execute(op, b(:, 1), y, stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'b has shape (3, 1), but must have (2, 1)')
  call fsspmdm_execute(op, x(1), y, stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'rank 1 or 2')
  call fsspmdm_destroy(op)
  call fsspmdm_destroy(new)
  call fsspmdm_destroy(identity)
  call fsspmdm_destroy(row)
  call fsspmdm_destroy(a)

contains

  ! Checks that new has m rows and these entries, row by row, and destroys it.
  subroutine check_new(what, m, entries)
    character(*), intent(in) :: what
    integer, intent(in) :: m, entries(:)
    real(WP) :: unit(size(entries) / m, size(entries) / m), found(size(entries) / m, m)
    integer :: j
    unit = 0
    do j = 1, size(unit, 1)
      unit(j, j) = 1
    end do
    call fsspmdm_create(op, new, WP, size(unit, 1), transposed=.true.)
    if (any(fsspmdm_shape(op) /= [m, size(unit, 1)])) error stop what
    call fsspmdm_execute(op, unit, found)
    if (.not. all(abs(found - reshape(entries, shape(found))) <= 0)) error stop what
    call fsspmdm_destroy(op)
    call fsspmdm_destroy(new)
  end subroutine

  subroutine refused(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words
    if (stat /= status .or. index(message, words) == 0) error stop 'expected "' // words // '", not: ' // message
  end subroutine

end program
