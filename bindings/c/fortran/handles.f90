! C = alpha A B + beta C, compiled for one A.
module fsspmdm_handles
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use fsspmdm_errors
  use fsspmdm_arguments
  use fsspmdm_operators, only: fsspmdm_operator, fsspmdm_shape, operator_pointer
  implicit none
  private
  public :: fsspmdm_create, fsspmdm_execute, fsspmdm_execute_batch, fsspmdm_update, fsspmdm_report, fsspmdm_destroy

  integer, parameter, public :: FSSPMDM_MEASURE = 0, FSSPMDM_ESTIMATE = 1, FSSPMDM_PATIENT = 2
  integer(int64), parameter :: TYPICAL_N = 1000

  type, public :: fsspmdm_handle
    private
    type(c_ptr) :: pointer = c_null_ptr
    integer(int64) :: b_shape(2) = 0, c_shape(2) = 0
    logical :: any_n = .false., transposed = .false.
  end type

  type, bind(C) :: handle_options
    integer(c_size_t) :: size = 0
    real(c_double) :: alpha = 1, beta = 0
    integer(c_int64_t) :: ldb = 0, ldc = 0
    type(c_ptr) :: wisdom = c_null_ptr
    integer(c_int) :: order = COLUMN_MAJOR, any_layout = 0, effort = FSSPMDM_MEASURE
    integer(c_int) :: plain_summation = 0, updatable = 0, non_temporal = 0
  end type

  interface fsspmdm_create
    module procedure create_handle
  end interface
  interface fsspmdm_execute
    module procedure execute_64, execute_32
  end interface
  interface fsspmdm_execute_batch
    module procedure batch_64, batch_32
  end interface
  interface fsspmdm_destroy
    module procedure destroy_handle
  end interface
  interface fsspmdm_report
    module procedure report_handle
  end interface

  abstract interface
    integer(c_int) function c_execute(handle, b, c) bind(C)
      import
      type(c_ptr), value :: handle
      type(*), intent(in) :: b(*)
      type(*), intent(inout) :: c(*)
    end function
    integer(c_int) function c_batch(handle, count, b, c, parallel) bind(C)
      import
      type(c_ptr), value :: handle
      integer(c_int64_t), value :: count
      type(*), intent(in) :: b(*)
      type(*), intent(inout) :: c(*)
      integer(c_int), value :: parallel
    end function
    integer(c_int) function c_strided(handle, order, n, b, ldb, c, ldc, parallel) bind(C)
      import
      type(c_ptr), value :: handle
      integer(c_int), value :: order, parallel
      integer(c_int64_t), value :: n, ldb, ldc
      type(*), intent(in) :: b(*)
      type(*), intent(inout) :: c(*)
    end function
  end interface

  procedure(c_execute), bind(C, name='fsspmdm_execute_f64') :: c_execute_64
  procedure(c_execute), bind(C, name='fsspmdm_execute_f32') :: c_execute_32
  procedure(c_batch), bind(C, name='fsspmdm_execute_batch_f64') :: c_batch_64
  procedure(c_batch), bind(C, name='fsspmdm_execute_batch_f32') :: c_batch_32
  procedure(c_strided), bind(C, name='fsspmdm_execute_strided_f64') :: c_strided_64
  procedure(c_strided), bind(C, name='fsspmdm_execute_strided_f32') :: c_strided_32

  interface
    integer(c_int) function c_create(made, a, precision, n, options) bind(C, name='fsspmdm_create')
      import
      type(c_ptr), intent(out) :: made
      type(c_ptr), value :: a
      integer(c_int), value :: precision
      integer(c_int64_t), value :: n
      type(handle_options), intent(in) :: options
    end function
    integer(c_int) function c_update(handle, a) bind(C, name='fsspmdm_update')
      import
      type(c_ptr), value :: handle, a
    end function
    integer(c_int) function c_report(handle, text) bind(C, name='fsspmdm_report')
      import
      type(c_ptr), value :: handle
      type(c_ptr), intent(out) :: text
    end function
    integer(c_int) function c_destroy(object) bind(C, name='fsspmdm_destroy')
      import
      type(c_ptr), value :: object
    end function
  end interface

contains

  ! Compiles the product for reals of this kind, with b(k, n) and c(m, n). Without n, any n is allowed.
  ! With transposed, the arrays are b(n, k) and c(n, m), which is faster.
  subroutine create_handle(op, a, kind, n, alpha, beta, transposed, effort, plain_summation, updatable, stat, errmsg)
    type(fsspmdm_handle), intent(out) :: op
    type(fsspmdm_operator), intent(in) :: a
    integer, intent(in) :: kind
    integer, intent(in), optional :: n, effort
    real(real64), intent(in), optional :: alpha, beta
    logical, intent(in), optional :: transposed, plain_summation, updatable
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(handle_options) :: options
    integer(int64) :: columns, a_shape(2)
    if (.not. is_real_kind(kind, stat, errmsg)) return
    columns = TYPICAL_N
    if (present(n)) columns = n
    op%any_n = .not. present(n)
    op%transposed = flag(transposed) == 1
    a_shape = fsspmdm_shape(a)
    op%b_shape = merge([columns, a_shape(2)], [a_shape(2), columns], op%transposed)
    op%c_shape = merge([columns, a_shape(1)], [a_shape(1), columns], op%transposed)
    options = handle_options(size=c_sizeof(options), order=order(op), any_layout=flag(op%any_n), &
      plain_summation=flag(plain_summation), updatable=flag(updatable))
    if (present(alpha)) options%alpha = alpha
    if (present(beta)) options%beta = beta
    if (present(effort)) options%effort = effort
    call check_status(c_create(op%pointer, operator_pointer(a), precision_of(kind), columns, options), stat, errmsg)
  end subroutine

  ! Computes the product; with parallel, on every core if that is worthwhile.
  subroutine execute_64(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    real(real64), intent(in), contiguous :: b(:, :)
    real(real64), intent(inout), contiguous :: c(:, :)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: n
    if (.not. (op%any_n .or. present(parallel)) &
        .and. has_extents(op%b_shape, size(b, 1, int64), size(b, 2, int64)) &
        .and. has_extents(op%c_shape, size(c, 1, int64), size(c, 2, int64))) then
      call check_status(c_execute_64(op%pointer, b, c), stat, errmsg)
    else if (fits_handle(op, shape(b, int64), shape(c, int64), n, stat, errmsg)) then
      call check_status(c_strided_64(op%pointer, order(op), n, b, NO_GAPS, c, NO_GAPS, flag(parallel)), stat, errmsg)
    end if
  end subroutine

  subroutine execute_32(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    real(real32), intent(in), contiguous :: b(:, :)
    real(real32), intent(inout), contiguous :: c(:, :)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: n
    if (.not. (op%any_n .or. present(parallel)) &
        .and. has_extents(op%b_shape, size(b, 1, int64), size(b, 2, int64)) &
        .and. has_extents(op%c_shape, size(c, 1, int64), size(c, 2, int64))) then
      call check_status(c_execute_32(op%pointer, b, c), stat, errmsg)
    else if (fits_handle(op, shape(b, int64), shape(c, int64), n, stat, errmsg)) then
      call check_status(c_strided_32(op%pointer, order(op), n, b, NO_GAPS, c, NO_GAPS, flag(parallel)), stat, errmsg)
    end if
  end subroutine

  ! Computes c(:, :, i) from b(:, :, i) for each i. The handle must have been created with n.
  subroutine batch_64(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    real(real64), intent(in), contiguous :: b(:, :, :)
    real(real64), intent(inout), contiguous :: c(:, :, :)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. fits_batch(op, shape(b, int64), shape(c, int64), stat, errmsg)) return
    call check_status(c_batch_64(op%pointer, size(c, 3, int64), b, c, flag(parallel)), stat, errmsg)
  end subroutine

  subroutine batch_32(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    real(real32), intent(in), contiguous :: b(:, :, :)
    real(real32), intent(inout), contiguous :: c(:, :, :)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. fits_batch(op, shape(b, int64), shape(c, int64), stat, errmsg)) return
    call check_status(c_batch_32(op%pointer, size(c, 3, int64), b, c, flag(parallel)), stat, errmsg)
  end subroutine

  ! Replaces the A of an updatable handle by one with the same stored pattern.
  subroutine fsspmdm_update(op, a, stat, errmsg)
    type(fsspmdm_handle), intent(inout) :: op
    type(fsspmdm_operator), intent(in) :: a
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_update(op%pointer, operator_pointer(a)), stat, errmsg)
  end subroutine

  ! A table of the structure found in A and every candidate's time; empty if the handle has not been created.
  function report_handle(op) result(text)
    type(fsspmdm_handle), intent(in) :: op
    character(:), allocatable :: text
    type(c_ptr) :: report
    text = ''
    if (c_report(op%pointer, report) == FSSPMDM_OK) call copy_text(report, text)
  end function

  subroutine destroy_handle(op, stat, errmsg)
    type(fsspmdm_handle), intent(inout) :: op
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_destroy(op%pointer), stat, errmsg)
    op = fsspmdm_handle()
  end subroutine

  logical function fits_handle(op, b, c, n, stat, errmsg) result(ok)
    type(fsspmdm_handle), intent(in) :: op
    integer(int64), intent(in) :: b(2), c(2)
    integer(int64), intent(out) :: n
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: for_b(2), for_c(2)
    integer :: along
    along = merge(1, 2, op%transposed)
    n = b(along)
    for_b = op%b_shape
    for_c = op%c_shape
    if (op%any_n) for_b(along) = n
    if (op%any_n) for_c(along) = n
    ! The library names the cause for an object that was never created.
    ok = (all(b == for_b) .and. all(c == for_c)) .or. .not. c_associated(op%pointer)
    if (ok) return
    if (has_shape('b', b, for_b, stat, errmsg)) ok = has_shape('c', c, for_c, stat, errmsg)
  end function

  logical function fits_batch(op, b, c, stat, errmsg) result(ok)
    type(fsspmdm_handle), intent(in) :: op
    integer(int64), intent(in) :: b(3), c(3)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: n
    ok = .not. op%any_n
    if (.not. ok) call fail(FSSPMDM_INVALID_ARGUMENT, 'a batch needs a handle that was created with n', stat, errmsg)
    if (ok) ok = fits_handle(op, b(:2), c(:2), n, stat, errmsg)
    if (ok) ok = has_shape('c', c, [c(:2), b(3)], stat, errmsg)
  end function

  pure integer(c_int) function order(op)
    type(fsspmdm_handle), intent(in) :: op
    order = merge(ROW_MAJOR, COLUMN_MAJOR, op%transposed)
  end function

end module
