! All four routines between two GPUs, through omp_lib.
program copies
  use iso_c_binding
  use omp_lib
  implicit none
  integer(c_size_t), parameter :: n = 8, bytes = n * n * 4, zero = 0, four = 4
  integer(c_size_t) :: whole(2) = n, origin(2) = 0, corner(2) = n / 2
  integer(c_int), target :: a(n, n), b(n, n)
  integer(omp_depend_kind) :: turn(1)
  type(c_ptr) :: p, q, r
  integer :: i, host
  logical :: on_host

  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  if (on_host) stop 2

  host = omp_get_initial_device()
  a = reshape([(i, i = 1, size(a))], shape(a))
  p = omp_target_alloc(bytes, 0)
  q = omp_target_alloc(bytes, 1)
  r = omp_target_alloc(bytes, 0)
  call check(omp_target_memcpy(p, c_loc(a), bytes, zero, zero, 0, host))
  call check(omp_target_memcpy(q, p, bytes, zero, zero, 1, 0))
  call check(omp_target_memcpy_rect(q, p, four, 2, corner, corner, origin, whole, whole, 1, 0))
  a(5:, 5:) = a(:4, :4)
#if __GNUC__ >= 13
  !$omp depobj(turn(1)) depend(inout: b)
  !$omp parallel num_threads(2)
  !$omp single
  call check(omp_target_memcpy_async(r, q, bytes, zero, zero, 0, 1, 1, turn))
  call check(omp_target_memcpy_rect_async(q, r, four, 2, corner, [zero, four], [four, zero], &
                                          whole, whole, 1, 0, 1, turn))
  !$omp end single
  !$omp end parallel
  a(5:, :4) = a(:4, 5:)
#endif
  call check(omp_target_memcpy(c_loc(b), q, bytes, zero, zero, host, 1))
  if (any(a /= b)) stop 3
  print '(a)', 'PASS'
contains
  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= 0) stop 4
  end subroutine
end program
