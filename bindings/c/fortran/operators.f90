! The fixed matrix A.
module fsspmdm_operators
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use fsspmdm_errors
  use fsspmdm_arguments
  implicit none
  private
  public :: fsspmdm_create, fsspmdm_from_entries, fsspmdm_save, fsspmdm_destroy
  public :: fsspmdm_shape, fsspmdm_entries, fsspmdm_is_complex, operator_pointer, finish_operator

  type, public :: fsspmdm_operator
    private
    type(c_ptr) :: pointer = c_null_ptr
    integer(int64) :: m = 0, k = 0, entries = 0
    integer(c_int) :: is_complex = 0
  end type

  interface fsspmdm_create
    module procedure from_dense_64, from_dense_32, from_dense_complex_64, from_dense_complex_32
    module procedure from_csr_64, from_csr_32, from_csr_complex_64, from_csr_complex_32, from_file
  end interface
  interface fsspmdm_from_entries
    module procedure from_coo_64, from_coo_complex_64
  end interface
  interface fsspmdm_save
    module procedure save_operator
  end interface
  interface fsspmdm_shape
    module procedure shape_of_operator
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
    integer(c_int) function c_from_coo(made, m, k, count, rows, columns, values, base) bind(C)
      import
      type(c_ptr), intent(out) :: made
      integer(c_int64_t), value :: m, k, count
      integer(c_int32_t), intent(in) :: rows(*), columns(*)
      type(*), intent(in) :: values(*)
      integer(c_int), value :: base
    end function
  end interface

  procedure(c_from_dense), bind(C, name='fsspmdm_operator_from_dense_f64') :: c_from_dense_64
  procedure(c_from_dense), bind(C, name='fsspmdm_operator_from_dense_f32') :: c_from_dense_32
  procedure(c_from_dense), bind(C, name='fsspmdm_operator_from_dense_complex_f64') :: c_from_dense_complex_64
  procedure(c_from_dense), bind(C, name='fsspmdm_operator_from_dense_complex_f32') :: c_from_dense_complex_32
  procedure(c_from_csr), bind(C, name='fsspmdm_operator_from_csr_f64') :: c_from_csr_64
  procedure(c_from_csr), bind(C, name='fsspmdm_operator_from_csr_f32') :: c_from_csr_32
  procedure(c_from_csr), bind(C, name='fsspmdm_operator_from_csr_complex_f64') :: c_from_csr_complex_64
  procedure(c_from_csr), bind(C, name='fsspmdm_operator_from_csr_complex_f32') :: c_from_csr_complex_32
  procedure(c_from_coo), bind(C, name='fsspmdm_operator_from_coo_f64') :: c_from_coo_64
  procedure(c_from_coo), bind(C, name='fsspmdm_operator_from_coo_complex_f64') :: c_from_coo_complex_64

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
    integer(c_int) function c_operator_entries(a, count) bind(C, name='fsspmdm_operator_entries')
      import
      type(c_ptr), value :: a
      integer(c_int64_t), intent(out) :: count
    end function
    integer(c_int) function c_operator_is_complex(a, is_complex) bind(C, name='fsspmdm_operator_is_complex')
      import
      type(c_ptr), value :: a
      integer(c_int), intent(out) :: is_complex
    end function
    integer(c_int) function c_operator_save(a, path) bind(C, name='fsspmdm_operator_save')
      import
      type(c_ptr), value :: a
      character(kind=c_char), intent(in) :: path(*)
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
    type(c_ptr) :: made
    integer(c_int) :: status
    status = c_from_dense_64(made, size(values, 1, int64), size(values, 2, int64), &
      COLUMN_MAJOR, values, NO_GAPS)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  subroutine from_dense_32(a, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    real(real32), intent(in), contiguous :: values(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    status = c_from_dense_32(made, size(values, 1, int64), size(values, 2, int64), &
      COLUMN_MAJOR, values, NO_GAPS)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  subroutine from_dense_complex_64(a, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    complex(real64), intent(in), contiguous :: values(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    status = c_from_dense_complex_64(made, size(values, 1, int64), size(values, 2, int64), &
      COLUMN_MAJOR, values, NO_GAPS)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  subroutine from_dense_complex_32(a, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    complex(real32), intent(in), contiguous :: values(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    status = c_from_dense_complex_32(made, size(values, 1, int64), size(values, 2, int64), &
      COLUMN_MAJOR, values, NO_GAPS)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  ! Takes an m x k matrix in compressed sparse rows, whose indices count from 1.
  subroutine from_csr_64(a, m, k, row_starts, columns, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    integer, intent(in) :: m, k
    integer(c_int32_t), intent(in), contiguous :: row_starts(:), columns(:)
    real(real64), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    if (.not. holds_csr(m, row_starts, min(size(columns, 1, int64), size(values, 1, int64)), stat, errmsg)) return
    status = c_from_csr_64(made, int(m, int64), int(k, int64), row_starts, columns, values, 1_c_int)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  subroutine from_csr_32(a, m, k, row_starts, columns, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    integer, intent(in) :: m, k
    integer(c_int32_t), intent(in), contiguous :: row_starts(:), columns(:)
    real(real32), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    if (.not. holds_csr(m, row_starts, min(size(columns, 1, int64), size(values, 1, int64)), stat, errmsg)) return
    status = c_from_csr_32(made, int(m, int64), int(k, int64), row_starts, columns, values, 1_c_int)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  subroutine from_csr_complex_64(a, m, k, row_starts, columns, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    integer, intent(in) :: m, k
    integer(c_int32_t), intent(in), contiguous :: row_starts(:), columns(:)
    complex(real64), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    if (.not. holds_csr(m, row_starts, min(size(columns, 1, int64), size(values, 1, int64)), stat, errmsg)) return
    status = c_from_csr_complex_64(made, int(m, int64), int(k, int64), row_starts, columns, values, 1_c_int)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  subroutine from_csr_complex_32(a, m, k, row_starts, columns, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    integer, intent(in) :: m, k
    integer(c_int32_t), intent(in), contiguous :: row_starts(:), columns(:)
    complex(real32), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    if (.not. holds_csr(m, row_starts, min(size(columns, 1, int64), size(values, 1, int64)), stat, errmsg)) return
    status = c_from_csr_complex_32(made, int(m, int64), int(k, int64), row_starts, columns, values, 1_c_int)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  ! Takes values(i) at (rows(i), columns(i)), in any order. Repeated positions are summed.
  subroutine from_coo_64(a, m, k, rows, columns, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    integer, intent(in) :: m, k
    integer(c_int32_t), intent(in), contiguous :: rows(:), columns(:)
    real(real64), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    if (.not. has_shape('rows', shape(rows, int64), shape(values, int64), stat, errmsg)) return
    if (.not. has_shape('columns', shape(columns, int64), shape(values, int64), stat, errmsg)) return
    status = c_from_coo_64(made, int(m, int64), int(k, int64), size(values, 1, int64), &
      rows, columns, values, 1_c_int)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  subroutine from_coo_complex_64(a, m, k, rows, columns, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    integer, intent(in) :: m, k
    integer(c_int32_t), intent(in), contiguous :: rows(:), columns(:)
    complex(real64), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    if (.not. has_shape('rows', shape(rows, int64), shape(values, int64), stat, errmsg)) return
    if (.not. has_shape('columns', shape(columns, int64), shape(values, int64), stat, errmsg)) return
    status = c_from_coo_complex_64(made, int(m, int64), int(k, int64), size(values, 1, int64), &
      rows, columns, values, 1_c_int)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  ! Reads a Matrix Market file, real or complex.
  subroutine from_file(a, path, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int) :: status
    status = c_operator_from_file(made, trim(path) // c_null_char)
    call finish_operator(a, made, status, stat, errmsg)
  end subroutine

  ! Writes a Matrix Market file. A chain of several factors is refused.
  subroutine save_operator(a, path, stat, errmsg)
    type(fsspmdm_operator), intent(in) :: a
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_operator_save(a%pointer, trim(path) // c_null_char), stat, errmsg)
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
  pure function shape_of_operator(a) result(extents)
    type(fsspmdm_operator), intent(in) :: a
    integer :: extents(2)
    extents = int([a%m, a%k])
  end function

  ! The number of stored entries; for a chain, of all its factors together.
  pure integer(int64) function fsspmdm_entries(a)
    type(fsspmdm_operator), intent(in) :: a
    fsspmdm_entries = a%entries
  end function

  ! Whether any of it was made from complex numbers.
  pure logical function fsspmdm_is_complex(a)
    type(fsspmdm_operator), intent(in) :: a
    fsspmdm_is_complex = a%is_complex == 1
  end function

  type(c_ptr) elemental function operator_pointer(a)
    type(fsspmdm_operator), intent(in) :: a
    operator_pointer = a%pointer
  end function

  ! Takes over what a call of the library has made, or reports its failure.
  subroutine finish_operator(a, made, status, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    type(c_ptr), intent(in) :: made
    integer(c_int), value :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    a%pointer = made
    if (status == FSSPMDM_OK) status = c_operator_shape(made, a%m, a%k)
    if (status == FSSPMDM_OK) status = c_operator_entries(made, a%entries)
    if (status == FSSPMDM_OK) status = c_operator_is_complex(made, a%is_complex)
    call check_status(status, stat, errmsg)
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
