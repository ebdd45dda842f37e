! The fixed matrix A.
module fsspmdm_operators
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use fsspmdm_errors
  use fsspmdm_arguments
  implicit none
  private
  public :: fsspmdm_create, fsspmdm_destroy, fsspmdm_shape, operator_pointer

  type, public :: fsspmdm_operator
    private
    type(c_ptr) :: pointer = c_null_ptr
    integer(int64) :: m = 0, k = 0
  end type

  interface fsspmdm_create
    module procedure from_dense_64, from_dense_32, from_csr_64, from_csr_32, from_file
  end interface
  interface fsspmdm_destroy
    module procedure destroy_operator
  end interface

  abstract interface
    integer(c_int) function c_from_dense(made, m, k, order, values, lda) bind(C)
      import
      type(c_ptr), intent(out) :: made
      integer(c_int64_t), value :: m, k, lda
      integer(c_int), value :: order
      type(*), intent(in) :: values(*)
    end function
    integer(c_int) function c_from_csr(made, m, k, row_starts, columns, values, base) bind(C)
      import
      type(c_ptr), intent(out) :: made
      integer(c_int64_t), value :: m, k
      integer(c_int32_t), intent(in) :: row_starts(*), columns(*)
      type(*), intent(in) :: values(*)
      integer(c_int), value :: base
    end function
  end interface

  procedure(c_from_dense), bind(C, name='fsspmdm_operator_from_dense_f64') :: c_from_dense_64
  procedure(c_from_dense), bind(C, name='fsspmdm_operator_from_dense_f32') :: c_from_dense_32
  procedure(c_from_csr), bind(C, name='fsspmdm_operator_from_csr_f64') :: c_from_csr_64
  procedure(c_from_csr), bind(C, name='fsspmdm_operator_from_csr_f32') :: c_from_csr_32

  interface
    integer(c_int) function c_operator_from_file(made, path) bind(C, name='fsspmdm_operator_from_file')
      import
      type(c_ptr), intent(out) :: made
      character(kind=c_char), intent(in) :: path(*)
    end function
    integer(c_int) function c_operator_shape(a, m, k) bind(C, name='fsspmdm_operator_shape')
      import
      type(c_ptr), value :: a
      integer(c_int64_t), intent(out) :: m, k
    end function
    integer(c_int) function c_operator_destroy(object) bind(C, name='fsspmdm_operator_destroy')
      import
      type(c_ptr), value :: object
    end function
  end interface

contains

  ! Takes the non-zero entries of a dense matrix.
  subroutine from_dense_64(a, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    real(real64), intent(in), contiguous :: values(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_operator(a, c_from_dense_64(a%pointer, size(values, 1, int64), size(values, 2, int64), COLUMN_MAJOR, &
      values, NO_GAPS), stat, errmsg)
  end subroutine

  subroutine from_dense_32(a, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    real(real32), intent(in), contiguous :: values(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_operator(a, c_from_dense_32(a%pointer, size(values, 1, int64), size(values, 2, int64), COLUMN_MAJOR, &
      values, NO_GAPS), stat, errmsg)
  end subroutine

  ! Takes an m x k matrix in compressed sparse rows, whose indices count from 1.
  subroutine from_csr_64(a, m, k, row_starts, columns, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    integer, intent(in) :: m, k
    integer(c_int32_t), intent(in), contiguous :: row_starts(:), columns(:)
    real(real64), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. holds_csr(m, row_starts, min(size(columns, 1, int64), size(values, 1, int64)), stat, errmsg)) return
    call finish_operator(a, c_from_csr_64(a%pointer, int(m, int64), int(k, int64), row_starts, columns, &
      values, 1_c_int), stat, errmsg)
  end subroutine

  subroutine from_csr_32(a, m, k, row_starts, columns, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    integer, intent(in) :: m, k
    integer(c_int32_t), intent(in), contiguous :: row_starts(:), columns(:)
    real(real32), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. holds_csr(m, row_starts, min(size(columns, 1, int64), size(values, 1, int64)), stat, errmsg)) return
    call finish_operator(a, c_from_csr_32(a%pointer, int(m, int64), int(k, int64), row_starts, columns, &
      values, 1_c_int), stat, errmsg)
  end subroutine

  ! Reads a Matrix Market file.
  subroutine from_file(a, path, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_operator(a, c_operator_from_file(a%pointer, trim(path) // c_null_char), stat, errmsg)
  end subroutine

  ! Frees the object. Destroying the same variable again does nothing.
  subroutine destroy_operator(a, stat, errmsg)
    type(fsspmdm_operator), intent(inout) :: a
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_operator_destroy(a%pointer), stat, errmsg)
    a = fsspmdm_operator()
  end subroutine

  ! [m, k].
  pure function fsspmdm_shape(a) result(extents)
    type(fsspmdm_operator), intent(in) :: a
    integer :: extents(2)
    extents = int([a%m, a%k])
  end function

  type(c_ptr) function operator_pointer(a)
    type(fsspmdm_operator), intent(in) :: a
    operator_pointer = a%pointer
  end function

  subroutine finish_operator(a, status, stat, errmsg)
    type(fsspmdm_operator), intent(inout) :: a
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (status == FSSPMDM_OK) then
      call check_status(c_operator_shape(a%pointer, a%m, a%k), stat, errmsg)
    else
      call check_status(status, stat, errmsg)
    end if
  end subroutine

  logical function holds_csr(m, row_starts, entries, stat, errmsg) result(ok)
    integer, intent(in) :: m
    integer(c_int32_t), intent(in) :: row_starts(:)
    integer(int64), intent(in) :: entries
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ok = has_shape('row_starts', shape(row_starts, int64), [max(m, 0) + 1_int64], stat, errmsg)
    if (.not. ok) return
    ok = row_starts(size(row_starts)) <= entries + 1
    if (.not. ok) call fail(FSSPMDM_INVALID_ARGUMENT, 'columns or values is shorter than row_starts says', stat, errmsg)
  end function

end module
