! A region in each kind of procedure. A comment marks each construct's line.
module hydro
contains
  subroutine flux(a)
    integer :: a(64), i
    !$acc parallel loop copy(a) ! module
    do i = 1, 64
      a(i) = a(i) + 1
    end do
  end subroutine
end module

subroutine outer_one(a)
  integer :: a(64), i
  !$acc parallel loop copy(a) ! external
  do i = 1, 64
    a(i) = a(i) + 1
  end do
end subroutine

program weather
  use hydro
  use openacc
  integer :: a(64), j
  !$acc parallel loop copyout(a) ! program
  do j = 1, 64
    a(j) = merge(0, 1, acc_on_device(acc_device_host))
  end do
  call flux(a)
  call outer_one(a)
  call advect
  if (any(a /= 4)) error stop
  print '(a)', 'PASS'
contains
  subroutine advect
    integer :: i
    !$acc parallel loop copy(a) ! internal
    do i = 1, 64
      a(i) = a(i) + 1
    end do
  end subroutine
end program
