! Complex operators, scalars and arrays, compiled once for each kind, WP. The data are small integers.
program test_complex
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use fsspmdm
  implicit none
  complex(WP), parameter :: values(4) = [(1, 1), (2, 0), (0, -3), (4, -2)], zero = 0
  complex(WP), parameter :: dense(2, 3) = reshape([values(1), zero, zero, values(3), values(2), values(4)], [2, 3])
  complex(real64), parameter :: alpha = (2, -1), beta = (-3, 4)
  complex(WP) :: b(3, 5, 2), c(2, 5, 2), old(2, 5, 2), tall(3, 5)
  real(WP) :: reals(3, 5), real_c(2, 5)
  type(fsspmdm_operator) :: a, other
  type(fsspmdm_handle) :: op
  character(200) :: message
  integer :: stat, i

  b = reshape([(cmplx(mod(7 * i, 11) - 5, mod(5 * i, 7) - 3, WP), i = 1, size(b))], shape(b))
  old = 3 * conjg(b(2:, :, :))

  call fsspmdm_create(a, dense)
  if (.not. fsspmdm_is_complex(a) .or. fsspmdm_entries(a) /= 4) error stop 'questions'
  call fsspmdm_create(op, a, WP, 5, complex_alpha=alpha, complex_beta=beta)
  c = old
  call fsspmdm_execute_batch(op, b, c)
  do i = 1, 2
    call same('batch', c(:, :, i), cmplx(alpha * matmul(dense, b(:, :, i)) + beta * old(:, :, i), kind=WP))
  end do
  reals = 0
  call fsspmdm_execute(op, reals, real_c, stat=stat, errmsg=message)
  call refused(FSSPMDM_WRONG_OBJECT, 'given a complex')
  call fsspmdm_execute(op, b(:, :4, 1), c(:, :, 1), stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'b has shape (3, 4)')
  call fsspmdm_destroy(op)

  call fsspmdm_adjoint(other, a)
  call fsspmdm_create(op, other, WP)
  call fsspmdm_execute(op, old(:, :, 1), tall, parallel=.true.)
  call same('adjoint', tall, matmul(conjg(transpose(dense)), old(:, :, 1)))
  call fsspmdm_destroy(op)
  call fsspmdm_destroy(other)

  call fsspmdm_create(other, 2, 3, [1, 3, 5], [1, 3, 2, 3], values)
  call check_other('csr', dense)
  call fsspmdm_from_entries(other, 2, 3, [2, 2, 1, 1], [3, 2, 3, 1], cmplx(values(4:1:-1), kind=real64))
  call check_other('entries', dense)
  call fsspmdm_save(a, 'complex.mtx')
  call fsspmdm_create(other, 'complex.mtx')
  call check_other('file', dense)
  call fsspmdm_scale(other, a, alpha)
  call check_other('scale', cmplx(alpha * dense, kind=WP))

  call fsspmdm_create(op, a, WP, 5, updatable=.true.)
  call fsspmdm_update(op, conjg(values))
  call fsspmdm_execute(op, b(:, :, 1), c(:, :, 1))
  call same('update', c(:, :, 1), matmul(conjg(dense), b(:, :, 1)))
  call fsspmdm_destroy(op)
  call fsspmdm_create(op, a, WP, 5, complex=.false., stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'A is complex')
  call fsspmdm_create(op, a, WP, 5, alpha=1.0_real64, complex_alpha=alpha, stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'not both')
  call fsspmdm_destroy(a)

  call fsspmdm_create(a, real(dense))
  call fsspmdm_create(op, a, WP, 5, complex=.true.)
  call fsspmdm_execute(op, b(:, :, 2), c(:, :, 2))
  call same('a real A', c(:, :, 2), matmul(real(dense), b(:, :, 2)))
  call fsspmdm_destroy(op)
  call fsspmdm_destroy(a)

contains

  ! Also destroys it.
  subroutine check_other(what, expected)
    character(*), intent(in) :: what
    complex(WP), intent(in) :: expected(2, 3)
    call fsspmdm_create(op, other, WP, 5)
    call fsspmdm_execute(op, b(:, :, 1), c(:, :, 1))
    call same(what, c(:, :, 1), matmul(expected, b(:, :, 1)))
    call fsspmdm_destroy(op)
    call fsspmdm_destroy(other)
  end subroutine

  subroutine same(what, result, expected)
    character(*), intent(in) :: what
    complex(WP), intent(in) :: result(:, :), expected(:, :)
    if (.not. all(abs(result - expected) <= 0)) error stop what
  end subroutine

  subroutine refused(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words
    if (stat /= status .or. index(message, words) == 0) error stop 'expected "' // words // '", not: ' // message
  end subroutine

end program
