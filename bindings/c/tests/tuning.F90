! Targets, plans, wisdom, sums in real64, and the version. Compiled once for each real kind, WP.
program test_tuning
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use fsspmdm
  implicit none
  real(WP), parameter :: dense(1, 3) = reshape([1, 1, -1], [1, 3]), b(3, 1) = reshape([1e9, 1.0, 1e9], [3, 1])
  real(WP) :: c(1, 1)
  type(fsspmdm_operator) :: a
  type(fsspmdm_handle) :: op
  type(fsspmdm_gemm) :: gemm
  type(fsspmdm_wisdom) :: wisdom
  character(:), allocatable :: text, plan, target
  character(200) :: message
  integer :: stat

  write (message, '(i0, ".", i0, ".", i0)') FSSPMDM_VERSION_MAJOR, FSSPMDM_VERSION_MINOR, FSSPMDM_VERSION_PATCH
  if (index(fsspmdm_version(), trim(message)) /= 1) error stop 'version'

  call fsspmdm_create(a, dense)
  call fsspmdm_create(wisdom)
  call fsspmdm_create(op, a, WP, 40, wisdom=wisdom)
  if (index(fsspmdm_report(op), 'wisdom') > 0) error stop 'empty wisdom'
  plan = fsspmdm_plan(op)
  target = fsspmdm_target(op)
  call fsspmdm_destroy(op)
  if (fsspmdm_plan(op) /= '') error stop 'the plan of no handle'
  call fsspmdm_save(wisdom, 'fortran.wisdom')
  call fsspmdm_to_text(wisdom, text)
  call fsspmdm_destroy(wisdom)
  call fsspmdm_create(wisdom, path='fortran.wisdom')
  call check_recalled()
  call fsspmdm_create(wisdom, text=text)
  call check_recalled()
  call fsspmdm_create(op, a, WP, 40, wisdom=wisdom, stat=stat, errmsg=message)
  call refused(FSSPMDM_WRONG_OBJECT, 'not been created')
  call fsspmdm_to_text(wisdom, text, stat, message)
  call refused(FSSPMDM_WRONG_OBJECT, 'NULL')
  call fsspmdm_create(wisdom, 'missing.wisdom', stat=stat, errmsg=message)
  call refused(FSSPMDM_IO, 'missing.wisdom')

  call fsspmdm_create(op, a, WP, 40, plan=plan, target=target)
  if (index(fsspmdm_report(op), 'asked for') == 0) error stop 'plan'
  call fsspmdm_destroy(op)
  call fsspmdm_create(op, a, WP, 40, target='portable  ', non_temporal=.true.)
  if (fsspmdm_target(op) /= 'portable') error stop 'target'
  call fsspmdm_destroy(op)
  if (target /= 'portable') then
    call fsspmdm_create(op, a, WP, 40, only='looped', only_nr=2)
    plan = fsspmdm_plan(op)
    if (index(plan, 'looped') /= 1 .or. index(plan, 'nr=2') == 0) error stop 'only'
    call fsspmdm_destroy(op)
  end if
  call fsspmdm_create(op, a, WP, 40, plan='fastest', stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'fastest')
  call fsspmdm_dispatch(gemm, WP, 1, 1, 3, target='sse', stat=stat, errmsg=message)
  call refused(FSSPMDM_INVALID_ARGUMENT, 'sse')

  call fsspmdm_create(op, a, WP, 1, plain_summation=.true., accumulate_real64=.true.)
  call fsspmdm_execute(op, b, c)
  if (.not. abs(c(1, 1) - 1) <= 0) error stop 'sums in real64'
  c = 0
  call fsspmdm_dispatch(gemm, WP, 1, 1, 3, accumulate_real64=.true., target='portable')
  call fsspmdm_execute(gemm, dense, b, c)
  if (.not. abs(c(1, 1) - 1) <= 0) error stop 'sums of a GEMM in real64'
  call fsspmdm_destroy(gemm)
  call fsspmdm_destroy(op)
  call fsspmdm_destroy(a)

contains

  ! Also destroys the wisdom.
  subroutine check_recalled()
    character(:), allocatable :: kept
    call fsspmdm_create(op, a, WP, 40, wisdom=wisdom)
    kept = fsspmdm_plan(op)
    if (index(fsspmdm_report(op), 'wisdom') == 0 .or. kept /= plan) error stop 'wisdom'
    call fsspmdm_destroy(op)
    call fsspmdm_destroy(wisdom)
  end subroutine

  subroutine refused(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words
    if (stat /= status .or. index(message, words) == 0) error stop 'expected "' // words // '", not: ' // message
  end subroutine

end program
