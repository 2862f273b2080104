! An everyday loop that calls the maths library, and one that may also print.
program power
  implicit none
  real(8) :: a(1000)
  integer :: i, step
  a = 1
  !$acc data copy(a)
  do step = 1, 20
    !$acc parallel loop
    do i = 1, size(a)
      a(i) = a(i) ** 1.4d0
    end do
    !$acc parallel loop
    do i = 1, size(a)
      if (a(i) < 0) print *, a(i)
    end do
  end do
  !$acc end data
  if (any(a /= 1)) error stop
  print '(a)', 'PASS'
end program
