! Checks of shapes and kinds, and Fortran's arguments as C takes them.
module fsspmdm_arguments
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use fsspmdm_errors
  implicit none
  private
  public :: is_real_kind, has_shape, has_extents, flag, precision_of, hold_text

  integer(c_int), parameter, public :: ROW_MAJOR = 0, COLUMN_MAJOR = 1
  integer(c_int), parameter, public :: COMPLEX_F32 = 232, COMPLEX_F64 = 264
  integer(int64), parameter, public :: NO_GAPS = 0

contains

  logical function is_real_kind(kind, stat, errmsg) result(ok)
    integer, intent(in) :: kind
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ok = kind == real32 .or. kind == real64
    if (.not. ok) call fail(FSSPMDM_INVALID_ARGUMENT, 'kind must be real32 or real64', stat, errmsg)
  end function

  logical function has_shape(name, found, expected, stat, errmsg) result(ok)
    character(*), intent(in) :: name
    integer(int64), intent(in) :: found(:), expected(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(400) :: given, needed
    ok = size(found) == size(expected)
    if (ok) ok = all(found == expected)
    if (ok) return
    write (given, '(*(i0, :, ", "))') found
    write (needed, '(*(i0, :, ", "))') expected
    call fail(FSSPMDM_INVALID_ARGUMENT, name // ' has shape (' // trim(given) // '), but must have (' // &
      trim(needed) // ')', stat, errmsg)
  end function

  ! For the usual call, where building arrays of shapes would take longer than a small product.
  pure logical function has_extents(expected, rows, columns)
    integer(int64), intent(in) :: expected(2), rows, columns
    has_extents = rows == expected(1) .and. columns == expected(2)
  end function

  pure integer(c_int) function flag(option)
    logical, intent(in), optional :: option
    flag = 0
    if (present(option)) flag = merge(1, 0, option)
  end function

  pure integer(c_int) function precision_of(kind)
    integer, intent(in) :: kind
    precision_of = merge(32, 64, kind == real32)
  end function

  ! An optional text as C takes it: NULL, or the address of a copy in held, which must have the target attribute.
  subroutine hold_text(text, held, address)
    character(*), intent(in), optional :: text
    character(:, c_char), allocatable, target, intent(out) :: held
    type(c_ptr), intent(out) :: address
    address = c_null_ptr
    if (.not. present(text)) return
    held = trim(text) // c_null_char
    address = c_loc(held)
  end subroutine

end module
