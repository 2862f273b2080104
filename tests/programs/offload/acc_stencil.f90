! Fortran with OpenACC: a stencil on resident arrays, against the same steps on the host.
program acc_stencil
  use openacc
  implicit none
  integer, parameter :: n = 20, steps = 3
  integer :: field(n, n), next(n, n), expected(n, n)
  integer :: i, j, step
  logical :: on_device

  on_device = .false.
  !$acc serial copyout(on_device)
  on_device = acc_on_device(acc_device_radeon)
  !$acc end serial
  if (.not. on_device) error stop 'ran on the host'

  field = reshape([(mod(7 * i, 11), i = 1, n * n)], [n, n])
  expected = field

  !$acc data copy(field) create(next)
  do step = 1, steps
    !$acc parallel loop collapse(2) num_gangs(2)
    do j = 2, n - 1
      do i = 2, n - 1
        next(i, j) = field(i - 1, j) + field(i + 1, j) - field(i, j - 1) + field(i, j + 1)
      end do
    end do
    !$acc parallel loop collapse(2) num_gangs(2)
    do j = 2, n - 1
      do i = 2, n - 1
        field(i, j) = next(i, j)
      end do
    end do
  end do
  !$acc end data

  do step = 1, steps
    expected(2:n-1, 2:n-1) = expected(1:n-2, 2:n-1) + expected(3:n, 2:n-1) &
                             - expected(2:n-1, 1:n-2) + expected(2:n-1, 3:n)
  end do
  if (any(field /= expected)) error stop 'wrong field'
  print '(a)', 'PASS'
end program acc_stencil
