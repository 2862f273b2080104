! A PARAMETER lies in read-only memory, and a construct copies it back unless it is told not to.
! With an argument, the device changes it.
program parameter_argument
  implicit none
  integer :: i
  integer, parameter :: small(4) = [1, 2, 3, 4], large(65000) = [(mod(i, 3), i = 1, 65000)]
  real(8), parameter :: larger(65000) = large

  if (total(small, size(small), command_argument_count() > 0) /= 10) stop 99
  if (total(large, size(large), .false.) /= 65001) stop 99
  if (last(larger, size(larger)) /= 2) stop 99
  print '(a)', 'PASS'

contains

  integer function total(values, n, change)
    integer :: n, values(n), j, sum
    logical, value :: change
    sum = 0
    !$omp target teams distribute parallel do reduction(+: sum) map(tofrom: sum)
    !$acc parallel loop reduction(+: sum) copy(sum) async(1)
    do j = 1, n
      sum = sum + values(j)
      if (change) values(j) = 0
    end do
    !$acc wait
    total = sum
  end function

  real(8) function last(values, n)
    integer :: n
    real(8) :: values(n), found
    !$omp target map(from: found)
    !$acc serial copyout(found)
    found = values(n)
    !$acc end serial
    !$omp end target
    last = found
  end function
end program
