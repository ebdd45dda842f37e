! C = alpha A B + beta C for small dense matrices that all arrive with each call.
module fsspmdm_gemms
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use fsspmdm_errors
  use fsspmdm_arguments
  implicit none
  private
  public :: fsspmdm_dispatch, fsspmdm_execute, fsspmdm_execute_batch, fsspmdm_execute_reduce, fsspmdm_destroy

  type, public :: fsspmdm_gemm
    private
    type(c_ptr) :: pointer = c_null_ptr
    integer(int64) :: a_shape(2) = 0, b_shape(2) = 0, c_shape(2) = 0
  end type

  type, bind(C) :: gemm_options
    integer(c_size_t) :: size = 0
    real(c_double) :: alpha = 1, beta = 0
    integer(c_int64_t) :: lda = 0, ldb = 0, ldc = 0
    integer(c_int) :: order = COLUMN_MAJOR, transpose_a = 0, transpose_b = 0, accumulate_f64 = 0
    type(c_ptr) :: target = c_null_ptr
  end type

  interface fsspmdm_execute
    module procedure gemm_64, gemm_32
  end interface
  interface fsspmdm_execute_batch
    module procedure gemm_batch_64, gemm_batch_32
  end interface
  interface fsspmdm_execute_reduce
    module procedure gemm_reduce_64, gemm_reduce_32
  end interface
  interface fsspmdm_destroy
    module procedure destroy_gemm
  end interface

  abstract interface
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
  end interface

  procedure(c_gemm_execute), bind(C, name='fsspmdm_gemm_execute_f64') :: c_gemm_execute_64
  procedure(c_gemm_execute), bind(C, name='fsspmdm_gemm_execute_f32') :: c_gemm_execute_32
  procedure(c_gemm_batch), bind(C, name='fsspmdm_gemm_execute_batch_f64') :: c_gemm_batch_64
  procedure(c_gemm_batch), bind(C, name='fsspmdm_gemm_execute_batch_f32') :: c_gemm_batch_32
  procedure(c_gemm_reduce), bind(C, name='fsspmdm_gemm_execute_reduce_f64') :: c_gemm_reduce_64
  procedure(c_gemm_reduce), bind(C, name='fsspmdm_gemm_execute_reduce_f32') :: c_gemm_reduce_32

  interface
    integer(c_int) function c_gemm_dispatch(made, precision, m, n, k, options) bind(C, name='fsspmdm_gemm_dispatch')
      import
      type(c_ptr), intent(out) :: made
      integer(c_int), value :: precision
      integer(c_int64_t), value :: m, n, k
      type(gemm_options), intent(in) :: options
    end function
    integer(c_int) function c_gemm_destroy(object) bind(C, name='fsspmdm_gemm_destroy')
      import
      type(c_ptr), value :: object
    end function
  end interface

contains

  ! Gives the kernel for a(m, k), b(k, n) and c(m, n); with the transposes, for a(k, m) and b(n, k).
  subroutine fsspmdm_dispatch(gemm, kind, m, n, k, alpha, beta, transpose_a, transpose_b, stat, errmsg, &
      accumulate_real64, target)
    type(fsspmdm_gemm), intent(out) :: gemm
    integer, intent(in) :: kind, m, n, k
    real(real64), intent(in), optional :: alpha, beta
    logical, intent(in), optional :: transpose_a, transpose_b, accumulate_real64
    character(*), intent(in), optional :: target
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable, target :: held_target
    type(gemm_options) :: options
    if (.not. is_real_kind(kind, stat, errmsg)) return
    options = gemm_options(size=c_sizeof(options), transpose_a=flag(transpose_a), transpose_b=flag(transpose_b), &
      accumulate_f64=flag(accumulate_real64))
    call hold_text(target, held_target, options%target)
    if (present(alpha)) options%alpha = alpha
    if (present(beta)) options%beta = beta
    gemm%a_shape = merge([k, m], [m, k], options%transpose_a == 1)
    gemm%b_shape = merge([n, k], [k, n], options%transpose_b == 1)
    gemm%c_shape = [m, n]
    call check_status(c_gemm_dispatch(gemm%pointer, precision_of(kind), int(m, int64), int(n, int64), &
      int(k, int64), options), stat, errmsg)
  end subroutine

  ! Computes one product.
  subroutine gemm_64(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real64), intent(in), contiguous :: a(:, :), b(:, :)
    real(real64), intent(inout), contiguous :: c(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. (has_extents(gemm%a_shape, size(a, 1, int64), size(a, 2, int64)) &
        .and. has_extents(gemm%b_shape, size(b, 1, int64), size(b, 2, int64)) &
        .and. has_extents(gemm%c_shape, size(c, 1, int64), size(c, 2, int64)))) then
      if (.not. fits_gemm(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    end if
    call check_status(c_gemm_execute_64(gemm%pointer, a, b, c), stat, errmsg)
  end subroutine

  subroutine gemm_32(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real32), intent(in), contiguous :: a(:, :), b(:, :)
    real(real32), intent(inout), contiguous :: c(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. (has_extents(gemm%a_shape, size(a, 1, int64), size(a, 2, int64)) &
        .and. has_extents(gemm%b_shape, size(b, 1, int64), size(b, 2, int64)) &
        .and. has_extents(gemm%c_shape, size(c, 1, int64), size(c, 2, int64)))) then
      if (.not. fits_gemm(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    end if
    call check_status(c_gemm_execute_32(gemm%pointer, a, b, c), stat, errmsg)
  end subroutine

  ! Computes each c(:, :, i). An a or b of rank 2 serves every product.
  subroutine gemm_batch_64(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real64), intent(in), contiguous, target :: a(..), b(..)
    real(real64), intent(inout), contiguous :: c(:, :, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. fits_gemm(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    call check_status(c_gemm_batch_64(gemm%pointer, count, c_loc(a), step(rank(a), gemm%a_shape), &
      c_loc(b), step(rank(b), gemm%b_shape), c, product(gemm%c_shape)), stat, errmsg)
  end subroutine

  subroutine gemm_batch_32(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real32), intent(in), contiguous, target :: a(..), b(..)
    real(real32), intent(inout), contiguous :: c(:, :, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. fits_gemm(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    call check_status(c_gemm_batch_32(gemm%pointer, count, c_loc(a), step(rank(a), gemm%a_shape), &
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
    if (.not. fits_gemm(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    call check_status(c_gemm_reduce_64(gemm%pointer, count, c_loc(a), step(rank(a), gemm%a_shape), &
      c_loc(b), step(rank(b), gemm%b_shape), c), stat, errmsg)
  end subroutine

  subroutine gemm_reduce_32(gemm, a, b, c, stat, errmsg)
    type(fsspmdm_gemm), intent(in) :: gemm
    real(real32), intent(in), contiguous, target :: a(..), b(..)
    real(real32), intent(inout), contiguous :: c(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: count
    if (.not. fits_gemm(gemm, shape(a, int64), shape(b, int64), shape(c, int64), count, stat, errmsg)) return
    call check_status(c_gemm_reduce_32(gemm%pointer, count, c_loc(a), step(rank(a), gemm%a_shape), &
      c_loc(b), step(rank(b), gemm%b_shape), c), stat, errmsg)
  end subroutine

  subroutine destroy_gemm(gemm, stat, errmsg)
    type(fsspmdm_gemm), intent(inout) :: gemm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check_status(c_gemm_destroy(gemm%pointer), stat, errmsg)
    gemm = fsspmdm_gemm()
  end subroutine

  logical function fits_gemm(gemm, a, b, c, count, stat, errmsg) result(ok)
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

  pure integer(int64) function step(array_rank, matrix)
    integer, intent(in) :: array_rank
    integer(int64), intent(in) :: matrix(2)
    step = merge(product(matrix), 0_int64, array_rank == 3)
  end function

end module
