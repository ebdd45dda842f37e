! The plans that timed creates have chosen, with which later creates skip the timing.
module fsspmdm_saved_tuning
  use, intrinsic :: iso_c_binding
  use fsspmdm_errors
  implicit none
  private
  public :: fsspmdm_create, fsspmdm_save, fsspmdm_to_text, fsspmdm_destroy, takes_wisdom

  type, public :: fsspmdm_wisdom
    private
    type(c_ptr) :: pointer = c_null_ptr
  end type

  interface fsspmdm_create
    module procedure create_wisdom
  end interface
  interface fsspmdm_save
    module procedure save_wisdom
  end interface
  interface fsspmdm_destroy
    module procedure destroy_wisdom
  end interface

  abstract interface
    integer(c_int) function c_read_wisdom(made, source) bind(C)
      import
      type(c_ptr), intent(out) :: made
      character(kind=c_char), intent(in) :: source(*)
    end function
  end interface

  procedure(c_read_wisdom), bind(C, name='fsspmdm_wisdom_load') :: c_wisdom_load
  procedure(c_read_wisdom), bind(C, name='fsspmdm_wisdom_from_text') :: c_wisdom_from_text

  interface
    integer(c_int) function c_wisdom_create(made) bind(C, name='fsspmdm_wisdom_create')
      import
      type(c_ptr), intent(out) :: made
    end function
    integer(c_int) function c_wisdom_save(wisdom, path) bind(C, name='fsspmdm_wisdom_save')
      import
      type(c_ptr), value :: wisdom
      character(kind=c_char), intent(in) :: path(*)
    end function
    integer(c_int) function c_wisdom_to_text(wisdom, text, capacity, size) bind(C, name='fsspmdm_wisdom_to_text')
      import
      type(c_ptr), value :: wisdom
      character(kind=c_char), intent(inout) :: text(*)
      integer(c_size_t), value :: capacity
      integer(c_size_t), intent(inout) :: size
    end function
    integer(c_int) function c_wisdom_destroy(object) bind(C, name='fsspmdm_wisdom_destroy')
      import
      type(c_ptr), value :: object
    end function
  end interface

contains

  ! Makes wisdom from a file that exists, from the text of one, or with no entries.
  subroutine create_wisdom(wisdom, path, text, stat, errmsg)
    type(fsspmdm_wisdom), intent(out) :: wisdom
    character(*), intent(in), optional :: path, text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(path) .and. present(text)) then
      call fail(FSSPMDM_INVALID_ARGUMENT, 'give path or text, not both', stat, errmsg)
    else if (present(path)) then
      call check_status(c_wisdom_load(wisdom%pointer, trim(path) // c_null_char), stat, errmsg)
    else if (present(text)) then
      call check_status(c_wisdom_from_text(wisdom%pointer, trim(text) // c_null_char), stat, errmsg)
    else
      call check_status(c_wisdom_create(wisdom%pointer), stat, errmsg)
    end if
  end subroutine

  ! Adds the entries to a file, which is created if it is missing.
  subroutine save_wisdom(wisdom, path, stat, errmsg)
    type(fsspmdm_wisdom), intent(in) :: wisdom
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_wisdom_save(wisdom%pointer, trim(path) // c_null_char), stat, errmsg)
  end subroutine

  ! Gives the text of a file, such as one rank may send to the others.
  subroutine fsspmdm_to_text(wisdom, text, stat, errmsg)
    type(fsspmdm_wisdom), intent(in) :: wisdom
    character(:), allocatable, intent(out) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: needed
    integer(c_int) :: status
    needed = 1
    ! The first call finds the size, which another thread may raise before the second.
    do
      text = repeat(' ', needed)
      status = c_wisdom_to_text(wisdom%pointer, text, len(text, c_size_t), needed)
      if (needed <= len(text, c_size_t)) exit
    end do
    text = text(:needed - 1)
    call check_status(status, stat, errmsg)
  end subroutine

  subroutine destroy_wisdom(wisdom, stat, errmsg)
    type(fsspmdm_wisdom), intent(inout) :: wisdom
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_wisdom_destroy(wisdom%pointer), stat, errmsg)
    wisdom = fsspmdm_wisdom()
  end subroutine

  ! The option as C takes it. To C, wisdom that was never created would mean none, so it is refused here.
  logical function takes_wisdom(wisdom, address, stat, errmsg) result(ok)
    type(fsspmdm_wisdom), intent(in), optional :: wisdom
    type(c_ptr), intent(out) :: address
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    address = c_null_ptr
    if (present(wisdom)) address = wisdom%pointer
    ok = c_associated(address) .or. .not. present(wisdom)
    if (.not. ok) call fail(FSSPMDM_WRONG_OBJECT, 'the wisdom has not been created', stat, errmsg)
  end function

end module
