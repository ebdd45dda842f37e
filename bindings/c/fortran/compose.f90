! Operators made of others. Each is new, needs none of the others afterwards, and is destroyed on its own.
module fsspmdm_composition
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use fsspmdm_operators, only: fsspmdm_operator, operator_pointer, finish_operator
  implicit none
  private
  public :: fsspmdm_identity, fsspmdm_transpose, fsspmdm_adjoint, fsspmdm_scale
  public :: fsspmdm_product, fsspmdm_kron, fsspmdm_sum, fsspmdm_vstack, fsspmdm_hstack, fsspmdm_block_diagonal

  interface fsspmdm_scale
    module procedure scale_by_real, scale_by_complex
  end interface

  abstract interface
    integer(c_int) function c_from_one(made, a) bind(C)
      import
      type(c_ptr), intent(out) :: made
      type(c_ptr), value :: a
    end function
    integer(c_int) function c_from_list(made, count, operators) bind(C)
      import
      type(c_ptr), intent(out) :: made
      integer(c_int64_t), value :: count
      type(c_ptr), intent(in) :: operators(*)
    end function
  end interface

  procedure(c_from_one), bind(C, name='fsspmdm_operator_transpose') :: c_transpose
  procedure(c_from_one), bind(C, name='fsspmdm_operator_adjoint') :: c_adjoint
  procedure(c_from_list), bind(C, name='fsspmdm_operator_product') :: c_product
  procedure(c_from_list), bind(C, name='fsspmdm_operator_kron') :: c_kron
  procedure(c_from_list), bind(C, name='fsspmdm_operator_sum') :: c_sum
  procedure(c_from_list), bind(C, name='fsspmdm_operator_vstack') :: c_vstack
  procedure(c_from_list), bind(C, name='fsspmdm_operator_hstack') :: c_hstack
  procedure(c_from_list), bind(C, name='fsspmdm_operator_block_diagonal') :: c_block_diagonal

  interface
    integer(c_int) function c_identity(made, m) bind(C, name='fsspmdm_operator_identity')
      import
      type(c_ptr), intent(out) :: made
      integer(c_int64_t), value :: m
    end function
    integer(c_int) function c_scale(made, a, re, im) bind(C, name='fsspmdm_operator_scale')
      import
      type(c_ptr), intent(out) :: made
      type(c_ptr), value :: a
      real(c_double), value :: re, im
    end function
  end interface

contains

  ! The identity with m rows and columns.
  subroutine fsspmdm_identity(new, m, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    integer, intent(in) :: m
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    status = c_identity(made, int(m, int64))
    call finish_operator(new, made, status, stat, errmsg)
  end subroutine

  ! The transpose.
  subroutine fsspmdm_transpose(new, a, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: a
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    status = c_transpose(made, operator_pointer(a))
    call finish_operator(new, made, status, stat, errmsg)
  end subroutine

  ! The conjugate transpose.
  subroutine fsspmdm_adjoint(new, a, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: a
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    status = c_adjoint(made, operator_pointer(a))
    call finish_operator(new, made, status, stat, errmsg)
  end subroutine

  ! a times a number. A real a stays real unless the number has an imaginary part other than 0.
  subroutine scale_by_complex(new, a, scale, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: a
    complex(real64), intent(in) :: scale
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    status = c_scale(made, operator_pointer(a), real(scale), aimag(scale))
    call finish_operator(new, made, status, stat, errmsg)
  end subroutine

  subroutine scale_by_real(new, a, scale, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: a
    real(real64), intent(in) :: scale
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call scale_by_complex(new, a, cmplx(scale, kind=real64), stat, errmsg)
  end subroutine

  ! The product from left to right, so the last is applied first. It is a chain, which is never multiplied out.
  subroutine fsspmdm_product(new, operators, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: operators(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call from_list(new, c_product, operators, stat, errmsg)
  end subroutine

  ! The Kronecker product, as a chain. The last operator acts on the index that runs fastest.
  subroutine fsspmdm_kron(new, operators, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: operators(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call from_list(new, c_kron, operators, stat, errmsg)
  end subroutine

  ! The sum of operators of one shape.
  subroutine fsspmdm_sum(new, operators, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: operators(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call from_list(new, c_sum, operators, stat, errmsg)
  end subroutine

  ! The operators one above the other.
  subroutine fsspmdm_vstack(new, operators, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: operators(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call from_list(new, c_vstack, operators, stat, errmsg)
  end subroutine

  ! The operators side by side.
  subroutine fsspmdm_hstack(new, operators, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: operators(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call from_list(new, c_hstack, operators, stat, errmsg)
  end subroutine

  ! The operators along the diagonal, with zeros elsewhere.
  subroutine fsspmdm_block_diagonal(new, operators, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    type(fsspmdm_operator), intent(in) :: operators(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call from_list(new, c_block_diagonal, operators, stat, errmsg)
  end subroutine

  subroutine from_list(new, make, operators, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: new
    procedure(c_from_list) :: make
    type(fsspmdm_operator), intent(in) :: operators(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    status = make(made, size(operators, 1, int64), operator_pointer(operators))
    call finish_operator(new, made, status, stat, errmsg)
  end subroutine

end module
