! Queued regions see Fortran's variables as they were at each construct.
module settings
  implicit none
  integer, parameter :: steps = 8
  integer :: weights(2000), seen(steps)
end module

program host_values
  use openacc
  use settings
  implicit none
  integer :: step, i
  logical :: on_device

  on_device = .false.
  seen = 0
  !$acc data copy(seen, on_device)
  ! This keeps the queue behind the host.
  !$acc serial async(1)
  do i = 1, 300000
    !$acc atomic update
    seen(1) = seen(1) + 1
  end do
  seen(1) = 0
  on_device = acc_on_device(acc_device_radeon)
  !$acc end serial
  do step = 1, steps
    block
      integer :: twice
      twice = 2 * step
      weights = step
      !$acc serial firstprivate(weights) async(1)
      seen(step) = twice + weights(2000)
      !$acc end serial
    end block
  end do
  !$acc wait
  !$acc end data

  if (.not. on_device) error stop 'ran on the host'
  if (any(seen /= [(3 * i, i = 1, steps)])) error stop 'wrong values'
  print '(a)', 'PASS'
end program
