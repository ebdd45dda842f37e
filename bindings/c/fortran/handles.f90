! C = alpha A B + beta C, compiled for one A.
module fsspmdm_handles
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use fsspmdm_errors
  use fsspmdm_arguments
  use fsspmdm_operators, only: fsspmdm_operator, fsspmdm_shape, fsspmdm_is_complex, operator_pointer
  use fsspmdm_saved_tuning, only: fsspmdm_wisdom, takes_wisdom
  implicit none
  private
  public :: fsspmdm_create, fsspmdm_execute, fsspmdm_execute_batch, fsspmdm_update, fsspmdm_destroy
  public :: fsspmdm_shape, fsspmdm_report, fsspmdm_plan, fsspmdm_target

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
    real(c_double) :: alpha_imaginary = 0, beta_imaginary = 0
    type(c_ptr) :: target = c_null_ptr, plan = c_null_ptr, only = c_null_ptr
    integer(c_int) :: only_nr = 0, accumulate_f64 = 0
  end type

  interface fsspmdm_create
    module procedure create_handle
  end interface
  interface fsspmdm_execute
    module procedure execute_64, execute_32, execute_complex_64, execute_complex_32
  end interface
  interface fsspmdm_execute_batch
    module procedure batch_64, batch_32, batch_complex_64, batch_complex_32
  end interface
  interface fsspmdm_update
    module procedure update_operator, update_64, update_32, update_complex_64, update_complex_32
  end interface
  interface fsspmdm_shape
    module procedure shape_of_handle
  end interface
  interface fsspmdm_destroy
    module procedure destroy_handle
  end interface
  interface fsspmdm_report
    module procedure report_handle
  end interface
  interface fsspmdm_plan
    module procedure plan_handle
  end interface
  interface fsspmdm_target
    module procedure target_handle
  end interface

  abstract interface
    integer(c_int) function c_execute(handle, b, c) bind(C)
      import
      type(c_ptr), value :: handle, b, c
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
      type(c_ptr), value :: handle, b, c
      integer(c_int), value :: order, parallel
      integer(c_int64_t), value :: n, ldb, ldc
    end function
    integer(c_int) function c_update_values(handle, count, values) bind(C)
      import
      type(c_ptr), value :: handle
      integer(c_int64_t), value :: count
      type(*), intent(in) :: values(*)
    end function
  end interface

  procedure(c_execute), bind(C, name='fsspmdm_execute_f64') :: c_execute_64
  procedure(c_execute), bind(C, name='fsspmdm_execute_f32') :: c_execute_32
  procedure(c_execute), bind(C, name='fsspmdm_execute_complex_f64') :: c_execute_complex_64
  procedure(c_execute), bind(C, name='fsspmdm_execute_complex_f32') :: c_execute_complex_32
  procedure(c_batch), bind(C, name='fsspmdm_execute_batch_f64') :: c_batch_64
  procedure(c_batch), bind(C, name='fsspmdm_execute_batch_f32') :: c_batch_32
  procedure(c_batch), bind(C, name='fsspmdm_execute_batch_complex_f64') :: c_batch_complex_64
  procedure(c_batch), bind(C, name='fsspmdm_execute_batch_complex_f32') :: c_batch_complex_32
  procedure(c_strided), bind(C, name='fsspmdm_execute_strided_f64') :: c_strided_64
  procedure(c_strided), bind(C, name='fsspmdm_execute_strided_f32') :: c_strided_32
  procedure(c_strided), bind(C, name='fsspmdm_execute_strided_complex_f64') :: c_strided_complex_64
  procedure(c_strided), bind(C, name='fsspmdm_execute_strided_complex_f32') :: c_strided_complex_32
  procedure(c_update_values), bind(C, name='fsspmdm_update_values_f64') :: c_update_64
  procedure(c_update_values), bind(C, name='fsspmdm_update_values_f32') :: c_update_32
  procedure(c_update_values), bind(C, name='fsspmdm_update_values_complex_f64') :: c_update_complex_64
  procedure(c_update_values), bind(C, name='fsspmdm_update_values_complex_f32') :: c_update_complex_32
  procedure(c_give_text), bind(C, name='fsspmdm_report') :: c_report
  procedure(c_give_text), bind(C, name='fsspmdm_plan') :: c_plan
  procedure(c_give_text), bind(C, name='fsspmdm_target') :: c_target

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
    integer(c_int) function c_destroy(object) bind(C, name='fsspmdm_destroy')
      import
      type(c_ptr), value :: object
    end function
  end interface

contains

  ! Compiles the product for numbers of this kind, with b(k, n) and c(m, n). Without n, any n is allowed.
  ! With transposed, the arrays are b(n, k) and c(n, m), which is faster.
  ! They are complex if complex says so; by default, if A is, or if complex_alpha or complex_beta is given.
  subroutine create_handle(op, a, kind, n, alpha, beta, transposed, effort, plain_summation, updatable, stat, errmsg, &
      complex, complex_alpha, complex_beta, accumulate_real64, non_temporal, wisdom, target, plan, only, only_nr)
    type(fsspmdm_handle), intent(out) :: op
    type(fsspmdm_operator), intent(in) :: a
    integer, intent(in) :: kind
    integer, intent(in), optional :: n, effort, only_nr
    real(real64), intent(in), optional :: alpha, beta
    complex(real64), intent(in), optional :: complex_alpha, complex_beta
    logical, intent(in), optional :: transposed, plain_summation, updatable, complex, accumulate_real64, non_temporal
    type(fsspmdm_wisdom), intent(in), optional :: wisdom
    character(*), intent(in), optional :: target, plan, only
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable, target :: held_target, held_plan, held_only
    type(handle_options) :: options
    integer(int64) :: columns, a_shape(2)
    integer(c_int) :: element
    logical :: is_complex
    if (.not. is_real_kind(kind, stat, errmsg)) return
    if ((present(alpha) .and. present(complex_alpha)) .or. (present(beta) .and. present(complex_beta))) then
      call fail(FSSPMDM_INVALID_ARGUMENT, 'give alpha and beta once each: real or complex, not both', stat, errmsg)
      return
    end if
    is_complex = fsspmdm_is_complex(a) .or. present(complex_alpha) .or. present(complex_beta)
    if (present(complex)) is_complex = complex
    element = precision_of(kind)
    if (is_complex) element = merge(COMPLEX_F32, COMPLEX_F64, kind == real32)

    columns = TYPICAL_N
    if (present(n)) columns = n
    op%any_n = .not. present(n)
    op%transposed = flag(transposed) == 1
    a_shape = fsspmdm_shape(a)
    op%b_shape = merge([columns, a_shape(2)], [a_shape(2), columns], op%transposed)
    op%c_shape = merge([columns, a_shape(1)], [a_shape(1), columns], op%transposed)

    options = handle_options(size=c_sizeof(options), order=order(op), any_layout=flag(op%any_n), &
      plain_summation=flag(plain_summation), updatable=flag(updatable), non_temporal=flag(non_temporal), &
      accumulate_f64=flag(accumulate_real64))
    if (present(alpha)) options%alpha = alpha
    if (present(beta)) options%beta = beta
    if (present(complex_alpha)) then
      options%alpha = real(complex_alpha)
      options%alpha_imaginary = aimag(complex_alpha)
    end if
    if (present(complex_beta)) then
      options%beta = real(complex_beta)
      options%beta_imaginary = aimag(complex_beta)
    end if
    if (present(effort)) options%effort = effort
    if (present(only_nr)) options%only_nr = only_nr
    if (.not. takes_wisdom(wisdom, options%wisdom, stat, errmsg)) return
    call hold_text(target, held_target, options%target)
    call hold_text(plan, held_plan, options%plan)
    call hold_text(only, held_only, options%only)
    call check_status(c_create(op%pointer, operator_pointer(a), element, columns, options), stat, errmsg)
  end subroutine

  ! Computes the product; with parallel, on several threads if that is worthwhile. Arrays of rank 1 stand for n = 1.
  subroutine execute_64(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    real(real64), intent(in), contiguous, target :: b(..)
    real(real64), intent(inout), contiguous, target :: c(..)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (is_usual_call(op, b, c) .and. .not. present(parallel)) then
      call check_status(c_execute_64(op%pointer, c_loc(b), c_loc(c)), stat, errmsg)
    else
      call execute_any(op, c_strided_64, b, c, parallel, stat, errmsg)
    end if
  end subroutine

  subroutine execute_32(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    real(real32), intent(in), contiguous, target :: b(..)
    real(real32), intent(inout), contiguous, target :: c(..)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (is_usual_call(op, b, c) .and. .not. present(parallel)) then
      call check_status(c_execute_32(op%pointer, c_loc(b), c_loc(c)), stat, errmsg)
    else
      call execute_any(op, c_strided_32, b, c, parallel, stat, errmsg)
    end if
  end subroutine

  subroutine execute_complex_64(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    complex(real64), intent(in), contiguous, target :: b(..)
    complex(real64), intent(inout), contiguous, target :: c(..)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (is_usual_call(op, b, c) .and. .not. present(parallel)) then
      call check_status(c_execute_complex_64(op%pointer, c_loc(b), c_loc(c)), stat, errmsg)
    else
      call execute_any(op, c_strided_complex_64, b, c, parallel, stat, errmsg)
    end if
  end subroutine

  subroutine execute_complex_32(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    complex(real32), intent(in), contiguous, target :: b(..)
    complex(real32), intent(inout), contiguous, target :: c(..)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (is_usual_call(op, b, c) .and. .not. present(parallel)) then
      call check_status(c_execute_complex_32(op%pointer, c_loc(b), c_loc(c)), stat, errmsg)
    else
      call execute_any(op, c_strided_complex_32, b, c, parallel, stat, errmsg)
    end if
  end subroutine

  ! Whether the arrays are matrices of the very shapes that the handle was created for.
  pure logical function is_usual_call(op, b, c) result(is_usual)
    type(fsspmdm_handle), intent(in) :: op
    type(*), intent(in) :: b(..), c(..)
    is_usual = rank(b) == 2 .and. rank(c) == 2 .and. .not. op%any_n
    if (is_usual) is_usual = has_extents(op%b_shape, size(b, 1, int64), size(b, 2, int64)) &
      .and. has_extents(op%c_shape, size(c, 1, int64), size(c, 2, int64))
  end function

  ! The arrays are contiguous, and of the type that strided takes.
  subroutine execute_any(op, strided, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    procedure(c_strided) :: strided
    type(*), intent(in), target :: b(..)
    type(*), intent(inout), target :: c(..)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: n
    if (rank(b) < 1 .or. rank(b) > 2 .or. rank(c) < 1 .or. rank(c) > 2) then
      call fail(FSSPMDM_INVALID_ARGUMENT, 'b and c must have rank 1 or 2; a batch has rank 3', stat, errmsg)
    else if (fits_handle(op, matrix_shape(op, b), matrix_shape(op, c), n, stat, errmsg)) then
      call check_status(strided(op%pointer, order(op), n, c_loc(b), NO_GAPS, c_loc(c), NO_GAPS, flag(parallel)), &
        stat, errmsg)
    end if
  end subroutine

  ! The shape of a matrix, or of the matrix that a vector stands for.
  pure function matrix_shape(op, x) result(extents)
    type(fsspmdm_handle), intent(in) :: op
    type(*), intent(in) :: x(..)
    integer(int64) :: extents(2)
    extents = [size(x, 1, int64), 1_int64]
    if (rank(x) == 2) then
      extents(2) = size(x, 2, int64)
    else if (op%transposed) then
      extents = extents(2:1:-1)
    end if
  end function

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

  subroutine batch_complex_64(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    complex(real64), intent(in), contiguous :: b(:, :, :)
    complex(real64), intent(inout), contiguous :: c(:, :, :)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. fits_batch(op, shape(b, int64), shape(c, int64), stat, errmsg)) return
    call check_status(c_batch_complex_64(op%pointer, size(c, 3, int64), b, c, flag(parallel)), stat, errmsg)
  end subroutine

  subroutine batch_complex_32(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    complex(real32), intent(in), contiguous :: b(:, :, :)
    complex(real32), intent(inout), contiguous :: c(:, :, :)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. fits_batch(op, shape(b, int64), shape(c, int64), stat, errmsg)) return
    call check_status(c_batch_complex_32(op%pointer, size(c, 3, int64), b, c, flag(parallel)), stat, errmsg)
  end subroutine

  ! Replaces the A of an updatable handle by one with the same stored pattern.
  subroutine update_operator(op, a, stat, errmsg)
    type(fsspmdm_handle), intent(inout) :: op
    type(fsspmdm_operator), intent(in) :: a
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_update(op%pointer, operator_pointer(a)), stat, errmsg)
  end subroutine

  ! The same from the stored values alone: row by row, and each row by rising column. They are complex just if A is.
  subroutine update_64(op, values, stat, errmsg)
    type(fsspmdm_handle), intent(inout) :: op
    real(real64), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_update_64(op%pointer, size(values, 1, int64), values), stat, errmsg)
  end subroutine

  subroutine update_32(op, values, stat, errmsg)
    type(fsspmdm_handle), intent(inout) :: op
    real(real32), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_update_32(op%pointer, size(values, 1, int64), values), stat, errmsg)
  end subroutine

  subroutine update_complex_64(op, values, stat, errmsg)
    type(fsspmdm_handle), intent(inout) :: op
    complex(real64), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_update_complex_64(op%pointer, size(values, 1, int64), values), stat, errmsg)
  end subroutine

  subroutine update_complex_32(op, values, stat, errmsg)
    type(fsspmdm_handle), intent(inout) :: op
    complex(real32), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_update_complex_32(op%pointer, size(values, 1, int64), values), stat, errmsg)
  end subroutine

  ! A's [m, k].
  pure function shape_of_handle(op) result(extents)
    type(fsspmdm_handle), intent(in) :: op
    integer :: extents(2), across
    across = merge(2, 1, op%transposed)
    extents = int([op%c_shape(across), op%b_shape(across)])
  end function

  ! A table of the structure found and every candidate's time. Like the next two, it is empty before create.
  function report_handle(op) result(text)
    type(fsspmdm_handle), intent(in) :: op
    character(:), allocatable :: text
    call text_about(op%pointer, c_report, text)
  end function

  ! The plan that was kept, as one line for the option plan.
  function plan_handle(op) result(text)
    type(fsspmdm_handle), intent(in) :: op
    character(:), allocatable :: text
    call text_about(op%pointer, c_plan, text)
  end function

  ! The name of the instruction set.
  function target_handle(op) result(text)
    type(fsspmdm_handle), intent(in) :: op
    character(:), allocatable :: text
    call text_about(op%pointer, c_target, text)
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
