! fsspmdm for Fortran 2018. Compile this file with the program, and link the C library.
!
! Every subroutine ends with the optional arguments stat and errmsg, as allocate does: stat is FSSPMDM_OK or the kind
! of failure, and errmsg its cause. Without stat, a failure stops the program with that message.
module fsspmdm
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8, int64, real32, real64
  implicit none
  private
  public :: fsspmdm_create, fsspmdm_dispatch, fsspmdm_update, fsspmdm_destroy, fsspmdm_shape, fsspmdm_report
  public :: fsspmdm_execute, fsspmdm_execute_batch, fsspmdm_execute_reduce
  public :: fsspmdm_key, fsspmdm_register, fsspmdm_lookup, fsspmdm_release

  integer, parameter, public :: FSSPMDM_OK = 0, FSSPMDM_INVALID_ARGUMENT = 1, FSSPMDM_WRONG_OBJECT = 2, &
    FSSPMDM_OVERLAP = 3, FSSPMDM_TOO_LARGE = 4, FSSPMDM_OUT_OF_MEMORY = 5, FSSPMDM_IO = 6, FSSPMDM_FORMAT = 7, &
    FSSPMDM_UNSUPPORTED = 8, FSSPMDM_NOT_FOUND = 9, FSSPMDM_NOT_REGISTERED = 10, FSSPMDM_INTERNAL = 11
  integer, parameter, public :: FSSPMDM_MEASURE = 0, FSSPMDM_ESTIMATE = 1, FSSPMDM_PATIENT = 2
  integer(c_int), parameter :: ROW_MAJOR = 0, COLUMN_MAJOR = 1
  integer(int64), parameter :: NO_GAPS = 0, TYPICAL_N = 1000

  ! The fixed matrix A. Assigning this type, or either of the next two, copies a reference: destroy only one copy.
  type, public :: fsspmdm_operator
    private
    type(c_ptr) :: pointer = c_null_ptr
    integer(int64) :: m = 0, k = 0
  end type

  ! C = alpha A B + beta C, compiled for one A.
  type, public :: fsspmdm_handle
    private
    type(c_ptr) :: pointer = c_null_ptr
    integer(int64) :: b_shape(2) = 0, c_shape(2) = 0
    logical :: any_n = .false., transposed = .false.
  end type

  ! The same product for small dense matrices that all arrive with each call.
  type, public :: fsspmdm_gemm
    private
    type(c_ptr) :: pointer = c_null_ptr
    integer(int64) :: a_shape(2) = 0, b_shape(2) = 0, c_shape(2) = 0
  end type

  type, bind(C) :: handle_options
    integer(c_size_t) :: size = 0
    real(c_double) :: alpha = 1, beta = 0
    integer(c_int64_t) :: ldb = 0, ldc = 0
    type(c_ptr) :: wisdom = c_null_ptr
    integer(c_int) :: order = COLUMN_MAJOR, any_layout = 0, effort = FSSPMDM_MEASURE
    integer(c_int) :: plain_summation = 0, updatable = 0, non_temporal = 0
  end type

  type, bind(C) :: gemm_options
    integer(c_size_t) :: size = 0
    real(c_double) :: alpha = 1, beta = 0
    integer(c_int64_t) :: lda = 0, ldb = 0, ldc = 0
    integer(c_int) :: order = COLUMN_MAJOR, transpose_a = 0, transpose_b = 0, accumulate_f64 = 0
  end type

  interface fsspmdm_create
    module procedure from_dense_64, from_dense_32, from_csr_64, from_csr_32, from_file, create_handle
  end interface
  interface fsspmdm_execute
    module procedure execute_64, execute_32, gemm_64, gemm_32
  end interface
  interface fsspmdm_execute_batch
    module procedure batch_64, batch_32, gemm_batch_64, gemm_batch_32
  end interface
  interface fsspmdm_execute_reduce
    module procedure gemm_reduce_64, gemm_reduce_32
  end interface
  interface fsspmdm_destroy
    module procedure destroy_operator, destroy_handle, destroy_gemm
  end interface
  interface fsspmdm_register
    module procedure register_bytes, register_kernels
  end interface
  interface fsspmdm_lookup
    module procedure lookup_bytes, lookup_kernels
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
    integer(c_int) function c_gemm_execute(gemm, a, b, c) bind(C)
      import
      type(c_ptr), value :: gemm
      type(*), intent(in) :: a(*), b(*)
      type(*), intent(inout) :: c(*)
    end function
    integer(c_int) function c_gemm_batch(gemm, count, a, step_a, b, step_b, c, step_c) bind(C)
      import
      type(c_ptr), value :: gemm, a, b
      integer(c_int64_t), value :: count, step_a, step_b, step_c
      type(*), intent(inout) :: c(*)
    end function
    integer(c_int) function c_gemm_reduce(gemm, count, a, step_a, b, step_b, c) bind(C)
      import
      type(c_ptr), value :: gemm, a, b
      integer(c_int64_t), value :: count, step_a, step_b
      type(*), intent(inout) :: c(*)
    end function
    integer(c_int) function c_free(object) bind(C)
      import
      type(c_ptr), value :: object
    end function
  end interface

  procedure(c_from_dense), bind(C, name='fsspmdm_operator_from_dense_f64') :: c_from_dense_64
  procedure(c_from_dense), bind(C, name='fsspmdm_operator_from_dense_f32') :: c_from_dense_32
  procedure(c_from_csr), bind(C, name='fsspmdm_operator_from_csr_f64') :: c_from_csr_64
  procedure(c_from_csr), bind(C, name='fsspmdm_operator_from_csr_f32') :: c_from_csr_32
  procedure(c_execute), bind(C, name='fsspmdm_execute_f64') :: c_execute_64
  procedure(c_execute), bind(C, name='fsspmdm_execute_f32') :: c_execute_32
  procedure(c_batch), bind(C, name='fsspmdm_execute_batch_f64') :: c_batch_64
  procedure(c_batch), bind(C, name='fsspmdm_execute_batch_f32') :: c_batch_32
  procedure(c_strided), bind(C, name='fsspmdm_execute_strided_f64') :: c_strided_64
  procedure(c_strided), bind(C, name='fsspmdm_execute_strided_f32') :: c_strided_32
  procedure(c_gemm_execute), bind(C, name='fsspmdm_gemm_execute_f64') :: c_gemm_execute_64
  procedure(c_gemm_execute), bind(C, name='fsspmdm_gemm_execute_f32') :: c_gemm_execute_32
  procedure(c_gemm_batch), bind(C, name='fsspmdm_gemm_execute_batch_f64') :: c_gemm_batch_64
  procedure(c_gemm_batch), bind(C, name='fsspmdm_gemm_execute_batch_f32') :: c_gemm_batch_32
  procedure(c_gemm_reduce), bind(C, name='fsspmdm_gemm_execute_reduce_f64') :: c_gemm_reduce_64
  procedure(c_gemm_reduce), bind(C, name='fsspmdm_gemm_execute_reduce_f32') :: c_gemm_reduce_32
  procedure(c_free), bind(C, name='fsspmdm_operator_destroy') :: c_operator_destroy
  procedure(c_free), bind(C, name='fsspmdm_destroy') :: c_destroy
  procedure(c_free), bind(C, name='fsspmdm_gemm_destroy') :: c_gemm_destroy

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
    integer(c_int) function c_gemm_dispatch(made, precision, m, n, k, options) bind(C, name='fsspmdm_gemm_dispatch')
      import
      type(c_ptr), intent(out) :: made
      integer(c_int), value :: precision
      integer(c_int64_t), value :: m, n, k
      type(gemm_options), intent(in) :: options
    end function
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
    type(c_ptr) function c_message() bind(C, name='fsspmdm_message')
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(C, name='strlen')
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! Takes the non-zero entries of a dense matrix.
  subroutine from_dense_64(a, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    real(real64), intent(in), contiguous :: values(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call adopt(a, c_from_dense_64(a%pointer, size(values, 1, int64), size(values, 2, int64), COLUMN_MAJOR, &
      values, NO_GAPS), stat, errmsg)
  end subroutine

  subroutine from_dense_32(a, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    real(real32), intent(in), contiguous :: values(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call adopt(a, c_from_dense_32(a%pointer, size(values, 1, int64), size(values, 2, int64), COLUMN_MAJOR, &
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
    call adopt(a, c_from_csr_64(a%pointer, int(m, int64), int(k, int64), row_starts, columns, values, 1_c_int), &
      stat, errmsg)
  end subroutine

  subroutine from_csr_32(a, m, k, row_starts, columns, values, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    integer, intent(in) :: m, k
    integer(c_int32_t), intent(in), contiguous :: row_starts(:), columns(:)
    real(real32), intent(in), contiguous :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. holds_csr(m, row_starts, min(size(columns, 1, int64), size(values, 1, int64)), stat, errmsg)) return
    call adopt(a, c_from_csr_32(a%pointer, int(m, int64), int(k, int64), row_starts, columns, values, 1_c_int), &
      stat, errmsg)
  end subroutine

  ! Reads a Matrix Market file.
  subroutine from_file(a, path, stat, errmsg)
    type(fsspmdm_operator), intent(out) :: a
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call adopt(a, c_operator_from_file(a%pointer, trim(path) // c_null_char), stat, errmsg)
  end subroutine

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
    integer(int64) :: columns
    if (.not. is_real_kind(kind, stat, errmsg)) return
    columns = TYPICAL_N
    if (present(n)) columns = n
    op%any_n = .not. present(n)
    op%transposed = flag(transposed) == 1
    op%b_shape = merge([columns, a%k], [a%k, columns], op%transposed)
    op%c_shape = merge([columns, a%m], [a%m, columns], op%transposed)
    options = handle_options(size=c_sizeof(options), order=order(op), any_layout=flag(op%any_n), &
      plain_summation=flag(plain_summation), updatable=flag(updatable))
    if (present(alpha)) options%alpha = alpha
    if (present(beta)) options%beta = beta
    if (present(effort)) options%effort = effort
    call finish(c_create(op%pointer, a%pointer, bits(kind), columns, options), stat, errmsg)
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
    if (.not. (op%any_n .or. present(parallel)) .and. is(op%b_shape, size(b, 1, int64), size(b, 2, int64)) &
        .and. is(op%c_shape, size(c, 1, int64), size(c, 2, int64))) then
      call finish(c_execute_64(op%pointer, b, c), stat, errmsg)
    else if (fits(op, shape(b, int64), shape(c, int64), n, stat, errmsg)) then
      call finish(c_strided_64(op%pointer, order(op), n, b, NO_GAPS, c, NO_GAPS, flag(parallel)), stat, errmsg)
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
    if (.not. (op%any_n .or. present(parallel)) .and. is(op%b_shape, size(b, 1, int64), size(b, 2, int64)) &
        .and. is(op%c_shape, size(c, 1, int64), size(c, 2, int64))) then
      call finish(c_execute_32(op%pointer, b, c), stat, errmsg)
    else if (fits(op, shape(b, int64), shape(c, int64), n, stat, errmsg)) then
      call finish(c_strided_32(op%pointer, order(op), n, b, NO_GAPS, c, NO_GAPS, flag(parallel)), stat, errmsg)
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
    call finish(c_batch_64(op%pointer, size(c, 3, int64), b, c, flag(parallel)), stat, errmsg)
  end subroutine

  subroutine batch_32(op, b, c, parallel, stat, errmsg)
    type(fsspmdm_handle), intent(in) :: op
    real(real32), intent(in), contiguous :: b(:, :, :)
    real(real32), intent(inout), contiguous :: c(:, :, :)
    logical, intent(in), optional :: parallel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. fits_batch(op, shape(b, int64), shape(c, int64), stat, errmsg)) return
    call finish(c_batch_32(op%pointer, size(c, 3, int64), b, c, flag(parallel)), stat, errmsg)
  end subroutine

  ! Replaces the A of an updatable handle by one with the same stored pattern.
  subroutine fsspmdm_update(op, a, stat, errmsg)
    type(fsspmdm_handle), intent(inout) :: op
    type(fsspmdm_operator), intent(in) :: a
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_update(op%pointer, a%pointer), stat, errmsg)
  end subroutine

  ! Gives the kernel for a(m, k), b(k, n) and c(m, n); with the transposes, for a(k, m) and b(n, k).
  subroutine fsspmdm_dispatch(gemm, kind, m, n, k, alpha, beta, transpose_a, transpose_b, stat, errmsg)
    type(fsspmdm_gemm), intent(out) :: gemm
    integer, intent(in) :: kind, m, n, k
    real(real64), intent(in), optional :: alpha, beta
    logical, intent(in), optional :: transpose_a, transpose_b
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(gemm_options) :: options
    if (.not. is_real_kind(kind, stat, errmsg)) return
    options = gemm_options(size=c_sizeof(options), transpose_a=flag(transpose_a), transpose_b=flag(transpose_b))
    if (present(alpha)) options%alpha = alpha
    if (present(beta)) options%beta = beta
    gemm%a_shape = merge([k, m], [m, k], options%transpose_a == 1)
    gemm%b_shape = merge([n, k], [k, n], options%transpose_b == 1)
    gemm%c_shape = [m, n]
    call finish(c_gemm_dispatch(gemm%pointer, bits(kind), int(m, int64), int(n, int64), int(k, int64), options), &
      stat, errmsg)
  end subroutine

  ! Computes one product.
  subroutine gemm_64(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real64), intent(in), contiguous :: a(:, :), b(:, :)
    real(real64), intent(inout), contiguous :: c(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. (is(gemm%a_shape, size(a, 1, int64), size(a, 2, int64)) &
        .and. is(gemm%b_shape, size(b, 1, int64), size(b, 2, int64)) &
        .and. is(gemm%c_shape, size(c, 1, int64), size(c, 2, int64)))) then
      if (.not. fits_many(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    end if
    call finish(c_gemm_execute_64(gemm%pointer, a, b, c), stat, errmsg)
  end subroutine

  subroutine gemm_32(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real32), intent(in), contiguous :: a(:, :), b(:, :)
    real(real32), intent(inout), contiguous :: c(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. (is(gemm%a_shape, size(a, 1, int64), size(a, 2, int64)) &
        .and. is(gemm%b_shape, size(b, 1, int64), size(b, 2, int64)) &
        .and. is(gemm%c_shape, size(c, 1, int64), size(c, 2, int64)))) then
      if (.not. fits_many(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    end if
    call finish(c_gemm_execute_32(gemm%pointer, a, b, c), stat, errmsg)
  end subroutine

  ! Computes each c(:, :, i). An a or b of rank 2 serves every product.
  subroutine gemm_batch_64(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real64), intent(in), contiguous, target :: a(..), b(..)
    real(real64), intent(inout), contiguous :: c(:, :, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. fits_many(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    call finish(c_gemm_batch_64(gemm%pointer, count, c_loc(a), step(rank(a), gemm%a_shape), &
      c_loc(b), step(rank(b), gemm%b_shape), c, product(gemm%c_shape)), stat, errmsg)
  end subroutine

  subroutine gemm_batch_32(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real32), intent(in), contiguous, target :: a(..), b(..)
    real(real32), intent(inout), contiguous :: c(:, :, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. fits_many(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    call finish(c_gemm_batch_32(gemm%pointer, count, c_loc(a), step(rank(a), gemm%a_shape), &
      c_loc(b), step(rank(b), gemm%b_shape), c, product(gemm%c_shape)), stat, errmsg)
  end subroutine

  ! Sums the products into one c. An a or b of rank 2 serves every product.
  subroutine gemm_reduce_64(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real64), intent(in), contiguous, target :: a(..), b(..)
    real(real64), intent(inout), contiguous :: c(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. fits_many(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    call finish(c_gemm_reduce_64(gemm%pointer, count, c_loc(a), step(rank(a), gemm%a_shape), &
      c_loc(b), step(rank(b), gemm%b_shape), c), stat, errmsg)
  end subroutine

  subroutine gemm_reduce_32(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real32), intent(in), contiguous, target :: a(..), b(..)
    real(real32), intent(inout), contiguous :: c(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. fits_many(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    call finish(c_gemm_reduce_32(gemm%pointer, count, c_loc(a), step(rank(a), gemm%a_shape), &
      c_loc(b), step(rank(b), gemm%b_shape), c), stat, errmsg)
  end subroutine

  ! Frees the object. Destroying the same variable again does nothing.
  subroutine destroy_operator(a, stat, errmsg)
    type(fsspmdm_operator), intent(inout) :: a
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_operator_destroy(a%pointer), stat, errmsg)
    a = fsspmdm_operator()
  end subroutine

  subroutine destroy_handle(op, stat, errmsg)
    type(fsspmdm_handle), intent(inout) :: op
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_destroy(op%pointer), stat, errmsg)
    op = fsspmdm_handle()
  end subroutine

  subroutine destroy_gemm(gemm, stat, errmsg)
    type(fsspmdm_gemm), intent(inout) :: gemm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_gemm_destroy(gemm%pointer), stat, errmsg)
    gemm = fsspmdm_gemm()
  end subroutine

  ! Stores a copy of any value, given as transfer(value, [0_int8]). Trailing blanks in a key do not count.
  subroutine register_bytes(key, bytes, stat, errmsg)
    character(*), intent(in) :: key
    integer(int8), intent(in), contiguous :: bytes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_register(key, len_trim(key, c_size_t), bytes, size(bytes, 1, c_size_t)), stat, errmsg)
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
    call finish(status, stat, errmsg)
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
    call finish(c_release(key, len_trim(key, c_size_t)), stat, errmsg)
  end subroutine

  ! A key made of a name and some numbers.
  pure function fsspmdm_key(name, numbers) result(key)
    character(*), intent(in) :: name
    integer, intent(in) :: numbers(:)
    character(len_trim(name) + size(numbers) * storage_size(numbers) / 8 + 2) :: key
    ! The NULs keep the numbers apart from the name, and from being trimmed as blanks.
    key = trim(name) // c_null_char // transfer(numbers, repeat(' ', len(key) - len_trim(name) - 2)) // c_null_char
  end function

  ! [m, k].
  pure function fsspmdm_shape(a) result(extents)
    type(fsspmdm_operator), intent(in) :: a
    integer :: extents(2)
    extents = int([a%m, a%k])
  end function

  ! A table of the structure found in A and every candidate's time; empty if the handle has not been created.
  function fsspmdm_report(op) result(text)
    type(fsspmdm_handle), intent(in) :: op
    character(:), allocatable :: text
    type(c_ptr) :: report
    text = ''
    if (c_report(op%pointer, report) == FSSPMDM_OK) call copy_text(report, text)
  end function

  subroutine adopt(a, status, stat, errmsg)
    type(fsspmdm_operator), intent(inout) :: a
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (status == FSSPMDM_OK) then
      call finish(c_operator_shape(a%pointer, a%m, a%k), stat, errmsg)
    else
      call finish(status, stat, errmsg)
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

  logical function is_real_kind(kind, stat, errmsg) result(ok)
    integer, intent(in) :: kind
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ok = kind == real32 .or. kind == real64
    if (.not. ok) call fail(FSSPMDM_INVALID_ARGUMENT, 'kind must be real32 or real64', stat, errmsg)
  end function

  logical function fits(op, b, c, n, stat, errmsg) result(ok)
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
    if (ok) ok = fits(op, b(:2), c(:2), n, stat, errmsg)
    if (ok) ok = has_shape('c', c, [c(:2), b(3)], stat, errmsg)
  end function

  logical function fits_many(gemm, a, b, c, count, stat, errmsg) result(ok)
    type(fsspmdm_gemm), intent(in) :: gemm
    integer(int64), intent(in) :: a(:), b(:), c(:)
    integer(int64), intent(out) :: count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    count = 1
    if (size(a) == 3) count = a(3)
    if (size(b) == 3) count = b(3)
    if (size(c) == 3) count = c(3)
    ok = .true.
    if (.not. c_associated(gemm%pointer)) return
    ok = is_stack('a', a, gemm%a_shape, count, stat, errmsg)
    if (ok) ok = is_stack('b', b, gemm%b_shape, count, stat, errmsg)
    if (ok) ok = is_stack('c', c, gemm%c_shape, count, stat, errmsg)
  end function

  logical function is_stack(name, found, matrix, count, stat, errmsg) result(ok)
    character(*), intent(in) :: name
    integer(int64), intent(in) :: found(:), matrix(2), count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: expected(3)
    expected = [matrix, count]
    ok = has_shape(name, found, expected(:merge(3, 2, size(found) == 3)), stat, errmsg)
  end function

  logical function has_shape(name, found, expected, stat, errmsg) result(ok)
    character(*), intent(in) :: name
    integer(int64), intent(in) :: found(:), expected(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(400) :: given, needed
    ok = size(found) == size(expected)
    if (ok) ok = all(found == expected)
    if (ok) return
    write (given, '(*(i0, :, ", "))') found
    write (needed, '(*(i0, :, ", "))') expected
    call fail(FSSPMDM_INVALID_ARGUMENT, name // ' has shape (' // trim(given) // '), but must have (' // &
      trim(needed) // ')', stat, errmsg)
  end function

  subroutine finish(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = status
    if (status /= FSSPMDM_OK) call relay(status, stat, errmsg)
  end subroutine

  subroutine relay(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: cause
    call copy_text(c_message(), cause)
    call fail(status, cause, stat, errmsg)
  end subroutine

  subroutine fail(status, cause, stat, errmsg)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: cause
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. present(stat)) error stop 'fsspmdm: ' // cause
    stat = status
    if (present(errmsg)) errmsg = cause
  end subroutine

  subroutine copy_text(from, text)
    type(c_ptr), intent(in) :: from
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(from, letters, [c_strlen(from)])
    allocate (character(size(letters)) :: text)
    text(:) = transfer(letters, text)
  end subroutine

  ! For the usual call, where building arrays of shapes would take longer than a small product.
  pure logical function is(expected, rows, columns)
    integer(int64), intent(in) :: expected(2), rows, columns
    is = rows == expected(1) .and. columns == expected(2)
  end function

  pure integer(c_int) function flag(option)
    logical, intent(in), optional :: option
    flag = 0
    if (present(option)) flag = merge(1, 0, option)
  end function

  pure integer(c_int) function bits(kind)
    integer, intent(in) :: kind
    bits = merge(32, 64, kind == real32)
  end function

  pure integer(c_int) function order(op)
    type(fsspmdm_handle), intent(in) :: op
    order = merge(ROW_MAJOR, COLUMN_MAJOR, op%transposed)
  end function

  pure integer(int64) function step(array_rank, matrix)
    integer, intent(in) :: array_rank
    integer(int64), intent(in) :: matrix(2)
    step = merge(product(matrix), 0_int64, array_rank == 3)
  end function

end module
