! The products of complex.c from Fortran, on arrays b(n, k), beside a plain loop over compressed rows.
program complex_products
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use fsspmdm
  implicit none
  integer, parameter :: POINTS = 5

  call measure(6, 40)
  call measure(500, 8)

contains

  subroutine plain(starts, columns, values, b, c)
    integer, intent(in), contiguous :: starts(:), columns(:)
    complex(real64), intent(in), contiguous :: values(:), b(:, :)
    complex(real64), intent(out), contiguous :: c(:, :)
    integer :: row, at
    do row = 1, size(c, 2)
      c(:, row) = 0
      do at = starts(row), starts(row + 1) - 1
        c(:, row) = c(:, row) + values(at) * b(:, columns(at))
      end do
    end do
  end subroutine

  subroutine measure(side, n)
    integer, intent(in) :: side, n
    integer, allocatable :: starts(:), columns(:)
    complex(real64), allocatable :: values(:), b(:, :), c(:, :), expected(:, :)
    type(fsspmdm_operator) :: a
    type(fsspmdm_handle) :: op
    integer(int64) :: start, middle, finish, rate, by_handle, by_loop
    integer :: m, steps(0:POINTS - 1), repeats, round, at, i

    m = side * side
    steps = [0, 1, -1, side, -side]
    allocate (starts(m + 1), columns(POINTS * m), values(POINTS * m), b(n, m), c(n, m), expected(n, m))
    starts(:) = [(POINTS * i + 1, i = 0, m)]
    do at = 0, POINTS * m - 1
      columns(at + 1) = modulo(at / POINTS + steps(mod(at, POINTS)), m) + 1
      values(at + 1) = -exp(cmplx(0, at, real64))
    end do
    values(::POINTS) = 4
    b(:, :) = reshape([(cmplx(mod(at, 7), mod(at, 3), real64), at = 0, m * n - 1)], [n, m])

    call fsspmdm_create(a, m, m, starts, columns, values)
    call fsspmdm_create(op, a, real64, n, transposed=.true.)
    repeats = 1 + 100000 / (m * n)
    by_handle = huge(by_handle)
    by_loop = huge(by_loop)
    do round = 1, 50
      call system_clock(start, rate)
      do i = 1, repeats
        call fsspmdm_execute(op, b, c)
      end do
      call system_clock(middle)
      do i = 1, repeats
        call plain(starts, columns, values, b, expected)
      end do
      call system_clock(finish)
      by_handle = min(by_handle, middle - start)
      by_loop = min(by_loop, finish - middle)
    end do
    if (.not. all(abs(c - expected) < 1e-12_real64)) error stop 'the results differ'
    print '("Fortran  complex, ", i6, " rows, n = ", i2, ": ", f9.2, " us; a plain loop ", f9.2, " us")', m, n, &
      1e6_real64 * by_handle / rate / repeats, 1e6_real64 * by_loop / rate / repeats
    call fsspmdm_destroy(op)
    call fsspmdm_destroy(a)
  end subroutine

end program
