! fsspmdm for Fortran 2018. Programs use this module alone, and link the C library.
!
! Every subroutine ends with the optional arguments stat and errmsg, as allocate does: stat is FSSPMDM_OK or the kind
! of failure, and errmsg its cause. Without stat, a failure stops the program with that message.
!
! Assigning an operator, a handle or a kernel copies a reference: destroy only one copy.
module fsspmdm
  use fsspmdm_errors
  use fsspmdm_operators
  use fsspmdm_handles
  use fsspmdm_fused_kernels
  use fsspmdm_gemms
  use fsspmdm_registry
  implicit none
  private :: check_status, fail, copy_text, operator_pointer
end module
