! The version of this module, and of the library.
module fsspmdm_versions
  use, intrinsic :: iso_c_binding
  use fsspmdm_errors
  implicit none
  private
  public :: fsspmdm_version

  integer, parameter, public :: FSSPMDM_VERSION_MAJOR = 0, FSSPMDM_VERSION_MINOR = 1, FSSPMDM_VERSION_PATCH = 0

  interface
    type(c_ptr) function c_version() bind(C, name='fsspmdm_version')
      import
    end function
  end interface

contains

  ! The version of the library that is running, such as '1.2.3'.
  function fsspmdm_version() result(text)
    character(:), allocatable :: text
    call copy_text(c_version(), text)
  end function

end module
