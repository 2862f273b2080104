! Fortran with OpenMP: array descriptors, a reduction, and output from the device.
program io
  use omp_lib
  implicit none
  integer, parameter :: n = 100
  real(8), allocatable :: squares(:)
  real(8) :: total
  logical :: on_host
  integer :: i

  on_host = .true.
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  if (on_host) error stop 'ran on the host'

  allocate (squares(n))
  total = 0
  !$omp target teams distribute parallel do num_teams(2) map(from: squares) reduction(+: total)
  do i = 1, n
    squares(i) = real(i, 8)**2
    total = total + squares(i)
  end do
  if (total /= 338350) error stop 'wrong total'
  if (any(squares /= [(real(i, 8)**2, i = 1, n)])) error stop 'wrong squares'

  print '(a)', 'host first'
  !$omp target map(to: total)
  if (omp_is_initial_device()) error stop 'printed on the host'
  print '(a, i0, f10.2)', 'device ', n, total
  print *, 'list', n
  !$omp end target
  print '(a)', 'PASS'
end program io
