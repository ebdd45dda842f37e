! The registry: the user's values by key, linked-in kernels, and statistics.
module fsspmdm_registry
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8, int64
  use fsspmdm_errors
  use fsspmdm_gemms, only: fsspmdm_gemm
  implicit none
  private
  public :: fsspmdm_key, fsspmdm_register, fsspmdm_lookup, fsspmdm_release, fsspmdm_shutdown
  public :: fsspmdm_emitted, fsspmdm_link, fsspmdm_statistic

  integer, parameter, public :: FSSPMDM_REQUESTS = 0, FSSPMDM_COMPILATIONS = 1, FSSPMDM_HITS = 2, &
    FSSPMDM_LINKED = 3, FSSPMDM_CODE_BYTES = 4

  ! The function NAME_linked of a kernel that was emitted in C.
  abstract interface
    type(c_ptr) function fsspmdm_emitted() bind(C)
      import
    end function
  end interface

  interface fsspmdm_register
    module procedure register_bytes, register_kernels
  end interface
  interface fsspmdm_lookup
    module procedure lookup_bytes, lookup_kernels
  end interface

  interface
    integer(c_int) function c_register(key, key_size, bytes, size) bind(C, name='fsspmdm_register')
      import
      character(kind=c_char), intent(in) :: key(*)
      integer(c_size_t), value :: key_size, size
      type(*), intent(in) :: bytes(*)
    end function
    integer(c_int) function c_lookup(key, key_size, bytes, size) bind(C, name='fsspmdm_lookup')
      import
      character(kind=c_char), intent(in) :: key(*)
      integer(c_size_t), value :: key_size, size
      type(*), intent(inout) :: bytes(*)
    end function
    integer(c_int) function c_release(key, key_size) bind(C, name='fsspmdm_release')
      import
      character(kind=c_char), intent(in) :: key(*)
      integer(c_size_t), value :: key_size
    end function
    integer(c_int) function c_link(kernel) bind(C, name='fsspmdm_link')
      import
      type(c_funptr), value :: kernel
    end function
    integer(c_int) function c_statistic(which, count) bind(C, name='fsspmdm_statistic')
      import
      integer(c_int), value :: which
      integer(c_int64_t), intent(inout) :: count
    end function
    integer(c_int) function c_shutdown() bind(C, name='fsspmdm_shutdown')
      import
    end function
  end interface

contains

  ! Stores a copy of any value, given as transfer(value, [0_int8]). Trailing blanks in a key do not count.
  subroutine register_bytes(key, bytes, stat, errmsg)
    character(*), intent(in) :: key
    integer(int8), intent(in), contiguous :: bytes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_register(key, len_trim(key, c_size_t), bytes, size(bytes, 1, c_size_t)), stat, errmsg)
  end subroutine

  ! Stores a bundle of kernels. They stay the caller's to destroy, once the key is released.
  subroutine register_kernels(key, kernels, stat, errmsg)
    character(*), intent(in) :: key
    type(fsspmdm_gemm), intent(in) :: kernels(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call register_bytes(key, transfer(kernels, [0_int8]), stat, errmsg)
  end subroutine

  ! Copies out what was registered, into an array of the same size. A missing key is no failure.
  subroutine lookup_bytes(key, bytes, found, stat, errmsg)
    character(*), intent(in) :: key
    integer(int8), intent(inout), contiguous :: bytes(:)
    logical, intent(out) :: found
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    status = c_lookup(key, len_trim(key, c_size_t), bytes, size(bytes, 1, c_size_t))
    found = status == FSSPMDM_OK
    if (status == FSSPMDM_NOT_FOUND) status = FSSPMDM_OK
    call check_status(status, stat, errmsg)
  end subroutine

  subroutine lookup_kernels(key, kernels, found, stat, errmsg)
    character(*), intent(in) :: key
    type(fsspmdm_gemm), intent(inout) :: kernels(:)
    logical, intent(out) :: found
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int8) :: bytes(size(kernels) * storage_size(kernels) / 8)
    call lookup_bytes(key, bytes, found, stat, errmsg)
    if (found) kernels = transfer(bytes, kernels, size(kernels))
  end subroutine

  ! Removes what was registered.
  subroutine fsspmdm_release(key, stat, errmsg)
    character(*), intent(in) :: key
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_release(key, len_trim(key, c_size_t)), stat, errmsg)
  end subroutine

  ! Empties the registry and the cache of GEMM kernels. Objects and linked-in kernels stay valid.
  subroutine fsspmdm_shutdown(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_shutdown(), stat, errmsg)
  end subroutine

  ! Registers an emitted kernel. Create and dispatch then take it for just that product, where no code can be generated.
  subroutine fsspmdm_link(kernel, stat, errmsg)
    procedure(fsspmdm_emitted) :: kernel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_link(c_funloc(kernel)), stat, errmsg)
  end subroutine

  ! Gives one of the counts of all threads since the process started.
  subroutine fsspmdm_statistic(which, count, stat, errmsg)
    integer, intent(in) :: which
    integer(int64), intent(out) :: count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    count = 0
    call check_status(c_statistic(int(which, c_int), count), stat, errmsg)
  end subroutine

  ! A key made of a name and some numbers.
  pure function fsspmdm_key(name, numbers) result(key)
    character(*), intent(in) :: name
    integer, intent(in) :: numbers(:)
    character(len_trim(name) + size(numbers) * storage_size(numbers) / 8 + 2) :: key
    ! The NULs keep the numbers apart from the name, and from being trimmed as blanks.
    key = trim(name) // c_null_char // transfer(numbers, repeat(' ', len(key) - len_trim(name) - 2)) // c_null_char
  end function

end module
