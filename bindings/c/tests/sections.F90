! Arrays that the compiler must copy for a call, and back, and empty ones. Compiled once for each real kind, WP.
program test_sections
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use fsspmdm
  implicit none
  type :: node
    real(WP) :: wanted, other
  end type
  real(WP), parameter :: dense(2, 3) = reshape([1, 0, 0, -3, 2, 4], [2, 3])
  real(WP), target :: b(3, 4), c(2, 4), tall_b(6, 4), tall_c(4, 4)
  real(WP), pointer :: to_b(:, :), to_c(:, :)
  type(node) :: b_nodes(3, 4), c_nodes(2, 4)
  type(fsspmdm_operator) :: a
  type(fsspmdm_handle) :: op
  integer :: i

  b = reshape([(mod(7 * i, 11) - 5, i = 1, size(b))], shape(b))
  call fsspmdm_create(a, dense)
  call fsspmdm_create(op, a, WP, effort=FSSPMDM_ESTIMATE)

  call reset()
  call through_dummies(tall_b(::2, :), tall_c(::2, :))
  call same('dummy arguments', tall_c(::2, :))
  call reset()
  to_b => tall_b(::2, :)
  to_c => tall_c(::2, :)
  call fsspmdm_execute(op, to_b, to_c)
  call same('pointers', tall_c(::2, :))
  call reset()
  call fsspmdm_execute(op, b(:, 4:1:-1), c(:, 4:1:-1))
  call same('reversed', c)
  call reset()
  call fsspmdm_execute(op, b(:, [1, 2, 3, 4]) + 0, c)
  call same('an expression', c)
  call reset()
  call fsspmdm_execute(op, b_nodes%wanted, c_nodes%wanted)
  call same('components', c_nodes%wanted)
  call fsspmdm_execute(op, b(:, :0), c(:, :0))
  call fsspmdm_destroy(op)
  call fsspmdm_destroy(a)

contains

  subroutine reset()
    c = 99
    tall_b = 99
    tall_c = 99
    b_nodes = node(99, 99)
    c_nodes = node(99, 99)
    tall_b(::2, :) = b
    b_nodes%wanted = b
  end subroutine

  subroutine through_dummies(x, y)
    real(WP), intent(in) :: x(:, :)
    real(WP), intent(inout) :: y(:, :)
    call fsspmdm_execute(op, x, y)
  end subroutine

  subroutine same(what, result)
    character(*), intent(in) :: what
    real(WP), intent(in) :: result(:, :)
    if (.not. all(abs(result - matmul(dense, b)) <= 0)) error stop what
    if (any(tall_c(2::2, :) < 99) .or. any(c_nodes%other < 99)) error stop what // ': a gap was written'
  end subroutine

end program
