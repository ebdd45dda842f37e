! Fixed matrices and the pointwise work between them, compiled as one kernel.
module fsspmdm_fused_kernels
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use fsspmdm_errors
  use fsspmdm_arguments
  use fsspmdm_operators, only: fsspmdm_operator, operator_pointer
  use fsspmdm_saved_tuning, only: fsspmdm_wisdom, takes_wisdom
  implicit none
  private
  public :: fsspmdm_create, fsspmdm_execute, fsspmdm_report, fsspmdm_plan, fsspmdm_target, fsspmdm_destroy

  type, public :: fsspmdm_fused
    private
    type(c_ptr) :: pointer = c_null_ptr
    integer :: kind = real64
    logical :: element_major = .false.
  end type

  ! Refers to an array of rank 3, or of rank 2 for one block, so that one list can hold arrays of several shapes.
  type, public :: fsspmdm_array
    private
    type(c_ptr) :: start = c_null_ptr
    integer :: kind = 0
    integer(int64) :: extents(3) = 1, strides(3) = 1
  end type

  type, bind(C) :: strided_blocks
    type(c_ptr) :: start
    integer(c_int64_t) :: shape(3), strides(3)
  end type

  type, bind(C) :: fused_options
    integer(c_size_t) :: size = 0
    integer(c_int64_t) :: blocks = 0
    type(c_ptr) :: wisdom = c_null_ptr
    integer(c_int) :: effort = 0, plain_summation = 0
    type(c_ptr) :: target = c_null_ptr, plan = c_null_ptr
  end type

  ! The dummy arguments are pointers, so the compiler refuses an array that lacks the target attribute.
  interface fsspmdm_array
    module procedure blocks_64, blocks_32, block_64, block_32
  end interface
  interface fsspmdm_create
    module procedure create_fused
  end interface
  interface fsspmdm_execute
    module procedure execute_fused
  end interface
  interface fsspmdm_report
    module procedure report_fused
  end interface
  interface fsspmdm_plan
    module procedure plan_fused
  end interface
  interface fsspmdm_target
    module procedure target_fused
  end interface
  interface fsspmdm_destroy
    module procedure destroy_fused
  end interface

  abstract interface
    integer(c_int) function c_new_fused(made, text, count, names, matrices, precision, order, n, options) bind(C)
      import
      type(c_ptr), intent(out) :: made
      character(kind=c_char), intent(in) :: text(*)
      integer(c_int64_t), value :: count, n
      type(c_ptr), intent(in) :: names(*), matrices(*)
      integer(c_int), value :: precision, order
      type(fused_options), intent(in) :: options
    end function
    integer(c_int) function c_run_fused(kernel, argument_count, arguments, number_count, numbers, result_count, &
        results, parallel) bind(C)
      import
      type(c_ptr), value :: kernel
      integer(c_int64_t), value :: argument_count, number_count, result_count
      type(strided_blocks), intent(in) :: arguments(*), results(*)
      type(*), intent(in) :: numbers(*)
      integer(c_int), value :: parallel
    end function
  end interface

  procedure(c_new_fused), bind(C, name='fsspmdm_fused_create') :: c_from_text
  procedure(c_new_fused), bind(C, name='fsspmdm_fused_create_from_file') :: c_from_file
  procedure(c_run_fused), bind(C, name='fsspmdm_fused_execute_strided_f64') :: c_execute_64
  procedure(c_run_fused), bind(C, name='fsspmdm_fused_execute_strided_f32') :: c_execute_32
  procedure(c_give_text), bind(C, name='fsspmdm_fused_report') :: c_fused_report
  procedure(c_give_text), bind(C, name='fsspmdm_fused_plan') :: c_fused_plan
  procedure(c_give_text), bind(C, name='fsspmdm_fused_target') :: c_fused_target

  interface
    integer(c_int) function c_fused_destroy(object) bind(C, name='fsspmdm_fused_destroy')
      import
      type(c_ptr), value :: object
    end function
  end interface

contains

  ! Compiles the kernel in text, or in the file at path, for reals of this kind in arrays u(n, rows, blocks).
  ! With element_major, they are u(rows, n, blocks), which is slower. The text may use matrices(i) as names(i).
  subroutine create_fused(kernel, kind, n, text, path, names, matrices, blocks, element_major, effort, &
      plain_summation, stat, errmsg, wisdom, target, plan)
    type(fsspmdm_fused), intent(out) :: kernel
    integer, intent(in) :: kind, n
    character(*), intent(in), optional :: text, path, names(:), target, plan
    type(fsspmdm_wisdom), intent(in), optional :: wisdom
    type(fsspmdm_operator), intent(in), optional :: matrices(:)
    integer, intent(in), optional :: blocks, effort
    logical, intent(in), optional :: element_major, plain_summation
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), allocatable, target :: letters(:, :)
    character(:, c_char), allocatable, target :: held_target, held_plan
    type(c_ptr), allocatable :: c_names(:), c_matrices(:)
    type(fused_options) :: options
    integer(int64) :: count(1), name_count(1), i
    integer(c_int) :: order, status
    if (.not. is_real_kind(kind, stat, errmsg)) return
    if (present(text) .eqv. present(path)) then
      call fail(FSSPMDM_INVALID_ARGUMENT, 'give either text or path', stat, errmsg)
      return
    end if
    count = 0
    name_count = 0
    if (present(matrices)) count = size(matrices)
    if (present(names)) name_count = size(names)
    if (.not. has_shape('names', name_count, count, stat, errmsg)) return
    allocate (c_names(count(1)), c_matrices(count(1)))
    if (present(names)) then
      allocate (letters(len(names) + 1, count(1)), source=c_null_char)
      do i = 1, count(1)
        letters(:len_trim(names(i)), i) = transfer(trim(names(i)), letters)
        c_names(i) = c_loc(letters(1, i))
        c_matrices(i) = operator_pointer(matrices(i))
      end do
    end if

    kernel%kind = kind
    kernel%element_major = flag(element_major) == 1
    order = merge(COLUMN_MAJOR, ROW_MAJOR, kernel%element_major)
    options = fused_options(size=c_sizeof(options), plain_summation=flag(plain_summation))
    if (present(blocks)) options%blocks = blocks
    if (present(effort)) options%effort = effort
    if (.not. takes_wisdom(wisdom, options%wisdom, stat, errmsg)) return
    call hold_text(target, held_target, options%target)
    call hold_text(plan, held_plan, options%plan)
    if (present(text)) then
      status = c_from_text(kernel%pointer, trim(text) // c_null_char, count(1), c_names, c_matrices, &
        precision_of(kind), order, int(n, int64), options)
    else
      status = c_from_file(kernel%pointer, trim(path) // c_null_char, count(1), c_names, c_matrices, &
        precision_of(kind), order, int(n, int64), options)
    end if
    call check_status(status, stat, errmsg)
  end subroutine

  ! Runs the kernel. The lists are in the order of the text, and an argument that is updated is only among the results.
  subroutine execute_fused(kernel, arguments, results, numbers, parallel, stat, errmsg)
    type(fsspmdm_fused), intent(in) :: kernel
    type(fsspmdm_array), intent(in), optional :: arguments(:)
    type(fsspmdm_array), intent(in) :: results(:)
    real(real64), intent(in), optional :: numbers(:)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(fsspmdm_array), allocatable :: inputs(:)
    real(real64), allocatable :: values(:)
    integer(c_int) :: status
    allocate (inputs(0), values(0))
    if (present(arguments)) inputs = arguments
    if (present(numbers)) values = numbers
    ! The library names the cause for a kernel that was never created.
    if (c_associated(kernel%pointer) .and. any([inputs%kind, results%kind] /= kernel%kind)) then
      call fail(FSSPMDM_WRONG_OBJECT, 'an array is not of the kind that the kernel was created for', stat, errmsg)
      return
    end if
    if (kernel%kind == real64) then
      status = c_execute_64(kernel%pointer, size(inputs, kind=int64), described(kernel, inputs), &
        size(values, kind=int64), values, size(results, kind=int64), described(kernel, results), flag(parallel))
    else
      status = c_execute_32(kernel%pointer, size(inputs, kind=int64), described(kernel, inputs), &
        size(values, kind=int64), real(values, real32), size(results, kind=int64), described(kernel, results), &
        flag(parallel))
    end if
    call check_status(status, stat, errmsg)
  end subroutine

  ! A table of the structure found and every candidate's time. Like the next two, it is empty before create.
  function report_fused(kernel) result(text)
    type(fsspmdm_fused), intent(in) :: kernel
    character(:), allocatable :: text
    call text_about(kernel%pointer, c_fused_report, text)
  end function

  ! The plan that was kept, as one line for the option plan.
  function plan_fused(kernel) result(text)
    type(fsspmdm_fused), intent(in) :: kernel
    character(:), allocatable :: text
    call text_about(kernel%pointer, c_fused_plan, text)
  end function

  ! The name of the instruction set.
  function target_fused(kernel) result(text)
    type(fsspmdm_fused), intent(in) :: kernel
    character(:), allocatable :: text
    call text_about(kernel%pointer, c_fused_target, text)
  end function

  subroutine destroy_fused(kernel, stat, errmsg)
    type(fsspmdm_fused), intent(inout) :: kernel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_fused_destroy(kernel%pointer), stat, errmsg)
    kernel = fsspmdm_fused()
  end subroutine

  type(fsspmdm_array) function blocks_64(x) result(made)
    real(real64), pointer, intent(in) :: x(:, :, :)
    integer(int64) :: first(3), next(3)
    made%kind = real64
    made%extents = shape(x, int64)
    if (any(made%extents == 0)) return
    first = lbound(x, kind=int64)
    next = min(first + 1, ubound(x, kind=int64))
    call locate(made, c_loc(x(first(1), first(2), first(3))), [c_loc(x(next(1), first(2), first(3))), &
      c_loc(x(first(1), next(2), first(3))), c_loc(x(first(1), first(2), next(3)))])
  end function

  type(fsspmdm_array) function block_64(x) result(made)
    real(real64), pointer, intent(in) :: x(:, :)
    integer(int64) :: first(2), next(2)
    made%kind = real64
    made%extents(:2) = shape(x, int64)
    if (any(made%extents == 0)) return
    first = lbound(x, kind=int64)
    next = min(first + 1, ubound(x, kind=int64))
    call locate(made, c_loc(x(first(1), first(2))), [c_loc(x(next(1), first(2))), c_loc(x(first(1), next(2)))])
  end function

  type(fsspmdm_array) function blocks_32(x) result(made)
    real(real32), pointer, intent(in) :: x(:, :, :)
    integer(int64) :: first(3), next(3)
    made%kind = real32
    made%extents = shape(x, int64)
    if (any(made%extents == 0)) return
    first = lbound(x, kind=int64)
    next = min(first + 1, ubound(x, kind=int64))
    call locate(made, c_loc(x(first(1), first(2), first(3))), [c_loc(x(next(1), first(2), first(3))), &
      c_loc(x(first(1), next(2), first(3))), c_loc(x(first(1), first(2), next(3)))])
  end function

  type(fsspmdm_array) function block_32(x) result(made)
    real(real32), pointer, intent(in) :: x(:, :)
    integer(int64) :: first(2), next(2)
    made%kind = real32
    made%extents(:2) = shape(x, int64)
    if (any(made%extents == 0)) return
    first = lbound(x, kind=int64)
    next = min(first + 1, ubound(x, kind=int64))
    call locate(made, c_loc(x(first(1), first(2))), [c_loc(x(next(1), first(2))), c_loc(x(first(1), next(2)))])
  end function

  ! Finds the strides from the addresses of the first entry and of its neighbour along each dimension.
  subroutine locate(array, start, neighbours)
    type(fsspmdm_array), intent(inout) :: array
    type(c_ptr), intent(in) :: start, neighbours(:)
    integer(c_intptr_t) :: bytes, distance
    integer :: axis
    array%start = start
    bytes = precision_of(array%kind) / 8
    do axis = 1, size(neighbours)
      distance = transfer(neighbours(axis), distance) - transfer(start, distance)
      ! The library refuses a negative stride, and so one that is no whole number of entries.
      if (distance /= 0) array%strides(axis) = merge(distance / bytes, -1_c_intptr_t, mod(distance, bytes) == 0)
    end do
  end subroutine

  ! C lists the blocks, the rows and then the columns.
  elemental type(strided_blocks) function described(kernel, array)
    type(fsspmdm_fused), intent(in) :: kernel
    type(fsspmdm_array), intent(in) :: array
    integer :: axes(3)
    axes = merge([3, 1, 2], [3, 2, 1], kernel%element_major)
    described = strided_blocks(array%start, array%extents(axes), array%strides(axes))
  end function

end module
