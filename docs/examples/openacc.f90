! Computes y = a * x + y on the GPU, with OpenACC.

program saxpy
  use openacc
  implicit none
  integer, parameter :: n = 10000
  real :: x(n), y(n)
  logical :: on_gpu
  integer :: i

  x = [(real(i), i = 1, n)]
  y = 1

  !$acc parallel loop gang worker vector copyin(x) copy(y) copyout(on_gpu)
  do i = 1, n
    y(i) = 2 * x(i) + y(i)
    if (i == 1) on_gpu = acc_on_device(acc_device_radeon)
  end do

  if (.not. on_gpu) error stop "the loop ran on the host"
  if (any(y /= 2 * x + 1)) error stop "wrong result"
  print "(a, i0, a, f0.1, a)", "y(", n, ") = ", y(n), ", computed on the GPU"
end program saxpy
