! fsspmdm for Fortran 2018. Programs use this module alone, and link the C library.
!
! Every subroutine has the optional arguments stat and errmsg, as allocate does: stat is FSSPMDM_OK or the kind of
! failure, and errmsg its cause. Without stat, a failure stops the program with that message. New options go after
! them, so that calls without keywords keep their meaning.
!
! Assigning an operator, wisdom, a handle or a kernel copies a reference: destroy only one copy.
module fsspmdm
  use fsspmdm_errors
  use fsspmdm_versions
  use fsspmdm_operators
  use fsspmdm_composition
  use fsspmdm_saved_tuning
  use fsspmdm_handles
  use fsspmdm_fused_kernels
  use fsspmdm_gemms
  use fsspmdm_registry
  implicit none
  private :: check_status, fail, copy_text, text_about, c_give_text, operator_pointer, finish_operator, takes_wisdom
end module
