! The kinds of failure, and how one reaches stat and errmsg or stops the program.
module fsspmdm_errors
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: check_status, fail, copy_text, text_about, c_give_text

  integer, parameter, public :: FSSPMDM_OK = 0, FSSPMDM_INVALID_ARGUMENT = 1, FSSPMDM_WRONG_OBJECT = 2, &
    FSSPMDM_OVERLAP = 3, FSSPMDM_TOO_LARGE = 4, FSSPMDM_OUT_OF_MEMORY = 5, FSSPMDM_IO = 6, FSSPMDM_FORMAT = 7, &
    FSSPMDM_UNSUPPORTED = 8, FSSPMDM_NOT_FOUND = 9, FSSPMDM_NOT_REGISTERED = 10, FSSPMDM_INTERNAL = 11

  abstract interface
    integer(c_int) function c_give_text(object, text) bind(C)
      import
      type(c_ptr), value :: object
      type(c_ptr), intent(out) :: text
    end function
  end interface

  interface
    type(c_ptr) function c_message() bind(C, name='fsspmdm_message')
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(C, name='strlen')
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  subroutine check_status(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = status
    if (status /= FSSPMDM_OK) call fail_with_message(status, stat, errmsg)
  end subroutine

  subroutine fail_with_message(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: cause
    call copy_text(c_message(), cause)
    call fail(status, cause, stat, errmsg)
  end subroutine

  subroutine fail(status, cause, stat, errmsg)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: cause
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. present(stat)) error stop 'fsspmdm: ' // cause
    stat = status
    if (present(errmsg)) errmsg = cause
  end subroutine

  subroutine copy_text(from, text)
    type(c_ptr), intent(in) :: from
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(from, letters, [c_strlen(from)])
    allocate (character(size(letters)) :: text)
    text(:) = transfer(letters, text)
  end subroutine

  ! What the library says about an object; empty if that has not been created.
  subroutine text_about(object, give, text)
    type(c_ptr), intent(in) :: object
    procedure(c_give_text) :: give
    character(:), allocatable, intent(out) :: text
    type(c_ptr) :: given
    text = ''
    if (give(object, given) == FSSPMDM_OK) call copy_text(given, text)
  end subroutine

end module
