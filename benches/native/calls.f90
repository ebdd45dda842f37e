! calls FILE.mtx N: the least time for one call from Fortran, kernel included, beside matmul with a dense A.
program calls
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use fsspmdm
  implicit none
  type(fsspmdm_operator) :: a
  character(4096) :: argument
  integer :: n

  call fsspmdm_create(a, reshape([2.0_real64], [1, 1]))
  call measure('1 x 1, n = 4', 4, transposed=.true., by_matmul=.false.)
  call fsspmdm_destroy(a)
  call get_command_argument(1, argument)
  call fsspmdm_create(a, argument)
  call get_command_argument(2, argument)
  read (argument, *) n
  call measure('operator, b(n, k)', n, transposed=.true., by_matmul=.false.)
  call measure('operator, b(k, n)', n, transposed=.false., by_matmul=.false.)
  call measure('dense matmul, b(k, n)', n, transposed=.false., by_matmul=.true.)
  call fsspmdm_destroy(a)

contains

  subroutine measure(name, n, transposed, by_matmul)
    character(*), intent(in) :: name
    integer, intent(in) :: n
    logical, intent(in) :: transposed, by_matmul
    real(real64), allocatable :: b(:, :), c(:, :), dense(:, :)
    type(fsspmdm_handle) :: op
    integer(int64) :: start, finish, rate, least
    integer :: extents(2), repeats, round, i

    extents = fsspmdm_shape(a)
    associate (m => extents(1), k => extents(2))
      allocate (b(merge(n, k, transposed), merge(k, n, transposed)), source=1.0_real64)
      allocate (c(merge(n, m, transposed), merge(m, n, transposed)), dense(m, k), source=1.0_real64)
    end associate
    call fsspmdm_create(op, a, real64, n, transposed=transposed)
    repeats = 1 + 100000 / (1 + size(b) + size(c))
    least = huge(least)
    do round = 1, 1000
      call system_clock(start, rate)
      do i = 1, repeats
        if (by_matmul) then
          c(:, :) = matmul(dense, b)
        else
          call fsspmdm_execute(op, b, c)
        end if
      end do
      call system_clock(finish)
      least = min(least, finish - start)
    end do
    print '("Fortran  ", a, t39, f10.2, " ns")', name, 1e9_real64 * least / rate / repeats
    call fsspmdm_destroy(op)
  end subroutine

end program
